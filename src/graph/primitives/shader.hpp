// Scalar code over a grid of workgroups.
#pragma once

#include "graph/primitive.hpp"

namespace sennit::graph {

/// A shader's function starts with these: x, y and z of the workgroup, and then within it.
inline constexpr size_t shader_ids = 6;

/// Runs a scalar function once for each invocation of a grid of workgroups: a user's compute
/// shader, or an operator that nothing else expresses. The node is its first result.
///
/// The function takes the workgroup's x, y and z and then the invocation's within it, all as i32;
/// an i64 for each of `arguments`; and a buffer for each of `buffers`. It sees tensors as row-major
/// bytes, under any element type, and must itself keep within them.
struct Shader {
  static constexpr Traits traits{"shader", Family::shader};

  struct Output {
    SizedType type;
    /// The operand whose elements it starts with, which serves nothing else. Without one, the
    /// function writes them all.
    std::optional<size_t> initial;
    SENNIT_FIELDS(type, initial)
  };

  kernel::SharedFunction function;
  std::array<Size, 3> groups{1, 1, 1};
  std::array<int64_t, 3> group_size{1, 1, 1};
  /// Numbers that the code does not depend on, such as sizes.
  Sizes arguments;
  /// Positions among the operands, which are only read, followed by `outputs`.
  std::vector<size_t> buffers;
  std::vector<Output> outputs;
  /// Whether denormal floats count as zero, as Vulkan allows a user's shader.
  bool flushes_denormals = false;
  /// Whether a workgroup may read what another has stored, so that no cache may hold a stale copy.
  bool is_coherent = false;
  SENNIT_FIELDS(function, groups, group_size, arguments, buffers, outputs, flushes_denormals,
                is_coherent)

  size_t result_count() const { return outputs.size(); }
  SizedType infer(const Operands& in, size_t result) const;
};

} // namespace sennit::graph
