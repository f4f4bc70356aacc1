// The primitives that read their data at indices from other operands.
#pragma once

#include "graph/primitive.hpp"

namespace sennit::graph {

/// Resamples the last two axes of [N, C, H, W] by tables, which hold every mode and coordinate
/// rule. (input, row indices, column indices) picks elements of any type; the indices are
/// i32[outputs, 1], all in range, so they follow from sizes alone. With (..., row weights, column
/// weights), all four tables are [outputs, taps], and the result is the weighted sum.
struct Resize {
  static constexpr Traits traits{"resize"};
  enum Operand : std::uint8_t { input, row_indices, column_indices, row_weights, column_weights };

  static SizedType infer(const Operands& in);
};

/// (data, integer indices): the indices' axes replace `axis`. A negative index counts from the end,
/// and one out of range is clamped. Any type.
struct Gather {
  static constexpr Traits traits{"gather"};
  enum Operand : std::uint8_t { data, indices };

  size_t axis = 0;
  SENNIT_FIELDS(axis)

  SizedType infer(const Operands& in) const;
};

} // namespace sennit::graph
