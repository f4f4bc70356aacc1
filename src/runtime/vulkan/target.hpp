// A Vulkan device as the generators see it: plain data, with Vulkan 1.3's least limits by default.
#pragma once

#include "base/fields.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace sennit::vulkan {

/// Of a product of cooperative matrices: rows x depth times depth x columns.
struct MatrixShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  SENNIT_FIELDS(rows, columns, depth)
};

struct Target {
  std::string name;
  /// Whether the driver runs shaders on the host's cores, which calls for other tiles.
  bool is_cpu = false;

  int subgroup_size = 1;
  /// The driver may choose any size from this one on, for each shader.
  int least_subgroup_size = 1;
  int64_t most_group_invocations = 128;
  std::array<int64_t, 3> most_group_size{128, 128, 64};
  std::array<int64_t, 3> most_groups{65535, 65535, 65535};
  int64_t shared_memory_bytes = 16384;
  int64_t most_buffer_bytes = int64_t{1} << 27;
  int64_t buffer_alignment = 256;
  int64_t most_buffers = 4;
  int64_t push_constant_bytes = 128;
  /// Of all loops of one invocation together. Beyond them an old lavapipe leaves each loop.
  int64_t most_iterations = std::numeric_limits<int64_t>::max();

  /// Whether shaders can ask to keep the NaNs, infinities and signed zeros of f32 and any f64.
  bool can_preserve_nans = false;
  bool can_preserve_f16_nans = false;
  /// Whether they can ask to keep the denormals of f32.
  bool can_preserve_denormals = false;
  /// Whether they can ask to round to nearest even, in each float type that the device has.
  bool can_round_to_even = false;

  /// Whether it has an instruction for dot products of i8 and i8, but none for u8 and i8.
  bool prefers_signed_dot = false;
  /// What a subgroup of the least size multiplies: f16 into f32, and i8 into i32.
  std::optional<MatrixShape> f16_matrices;
  std::optional<MatrixShape> i8_matrices;

  // What the logical device has switched on.
  bool has_subgroup_arithmetic = false;
  bool has_subgroup_ballot = false;
  bool has_subgroup_shuffle = false;
  bool has_8_bit_storage = false;
  bool has_16_bit_storage = false;
  bool has_i8 = false;
  bool has_i16 = false;
  bool has_i64 = false;
  bool has_f16 = false;
  bool has_f64 = false;
  bool has_integer_dot = false;
  bool has_cooperative_matrix = false;
  bool has_memory_model = false;
  bool has_subgroup_size_control = false;

  /// Whether all is switched on that shaders with cooperative matrices need.
  bool can_use_matrices() const {
    return has_cooperative_matrix && has_memory_model && has_subgroup_size_control;
  }
  /// Of a workgroup along one axis.
  int64_t largest_group() const { return std::min(most_group_invocations, most_group_size[0]); }
  /// Of a binding whose bytes a shader counts in i32.
  int64_t largest_buffer() const { return std::min(most_buffer_bytes, int64_t{1} << 31); }
};

} // namespace sennit::vulkan
