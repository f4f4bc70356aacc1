// How much a model may ask for, since a few bytes of a file can ask for anything. The values lie
// well above what real models need, and docs/limits.md lists them.
#pragma once

#include "base/size.hpp"
#include <cstdint>
#include <string_view>

namespace sennit::limits {

struct Limit {
  std::int64_t most;
  /// What it counts, in the plural.
  std::string_view counted;

  /// Throws an unsupported error that names the limit.
  void check(Size count) const {
    if (count > most) {
      refuse(count.peek());
    }
  }
  [[noreturn]] void refuse(std::int64_t count) const;
};

/// As in NumPy.
inline constexpr Limit axes{64, "axes in a tensor"};
/// Empty axes count as 1. Far enough below 2^63 that no offset, padded size or sum of a graph's
/// sizes can overflow, so the code after the importers need not check.
inline constexpr Limit elements{std::int64_t{1} << 38, "elements in a tensor"};
/// For a constant that is larger than what it is made from, such as a range or a repeated value.
inline constexpr Limit generated_elements{1 << 30, "elements in a generated constant"};
/// A window's span, its stride and each pad, which kernels multiply by the strides of a tensor.
inline constexpr Limit window_reach{1 << 24, "elements in a window's span, stride or pad"};
/// Of the graph IR, so after lowering, unrolling and inlining.
inline constexpr Limit nodes{1 << 21, "nodes in a graph"};
/// Of the kernel IR, so after inlining, unrolling and vectorizing.
inline constexpr Limit kernel_values{1 << 21, "values in one kernel"};
/// These two bound the vectorizer's recursion. What follows an early exit is nested in its test.
inline constexpr Limit nested_branches{1024, "nested branches in one kernel"};
inline constexpr Limit chained_conditions{4096, "conditions that decide one value or branch"};
/// No run of more would end, and the arithmetic that shares them out has room to spare.
inline constexpr Limit invocations{std::int64_t{1} << 48, "invocations of a shader"};

/// ONNX nodes that one plan takes from the bodies of functions, branches and loops.
inline constexpr std::int64_t inlined_onnx_nodes = 200'000;
inline constexpr int nested_subgraphs = 32;
/// Subgraphs and calls together. Only a function that calls itself goes deeper.
inline constexpr int nested_scopes = 64;

inline constexpr Limit shader_instructions{1 << 20, "instructions in a shader, with calls inlined"};
inline constexpr Limit nested_calls{256, "nested calls in a shader"};
inline constexpr Limit nested_loops{64, "nested loops in a shader"};
inline constexpr Limit nested_types{64, "nested types in a shader"};
/// A few structs, each with two members of the one before, would take for ever to walk.
inline constexpr Limit type_parts{1 << 16, "members in a SPIR-V type, with those of its members"};
/// A step is about one number or fact that is copied. All attempts count together.
inline constexpr Limit shader_steps{1 << 28, "steps in translating a shader"};
/// Counts a number again for each constant that it passes through. Tensors do not count.
inline constexpr Limit constant_numbers{1 << 24, "numbers in evaluating a SPIR-V constant"};
/// Multipliers, shifts and the like. Enough for each pixel of an 8K frame.
inline constexpr Limit tosa_list{1 << 25, "numbers in a list of a TOSA operator"};
inline constexpr Limit tensors_in_array{1 << 10, "tensors in an array"};
inline constexpr Limit vgf_segments{1 << 10, "segments in a VGF file"};
inline constexpr Limit nested_json{64, "nested lists and objects in JSON"};

} // namespace sennit::limits
