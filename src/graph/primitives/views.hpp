// The primitives that only rearrange elements, of any type. The node's type gives the new shape.
// `apply` makes the result's view from the operand's, and fails as `View`'s functions do.
#pragma once

#include "graph/primitive.hpp"

namespace sennit::graph {

struct Reshape {
  static constexpr Traits traits{"reshape", Family::view};

  static SizedType infer(const Operands& in);
  static std::optional<View> apply(const View& operand, const Sizes& shape);
};

/// Axis i of the result is axis `permutation[i]` of the operand.
struct Transpose {
  static constexpr Traits traits{"transpose", Family::view};

  Axes permutation;
  SENNIT_FIELDS(permutation)

  SizedType infer(const Operands& in) const;
  std::optional<View> apply(const View& operand, const Sizes& shape) const;
};

/// Element i along `axis` is the operand's element `start + i * step`.
struct Slice {
  static constexpr Traits traits{"slice", Family::view};

  size_t axis = 0;
  Size start = 0;
  int64_t step = 1;
  SENNIT_FIELDS(axis, start, step)

  SizedType infer(const Operands& in) const;
  std::optional<View> apply(const View& operand, const Sizes& shape) const;
};

/// Repeats axes of extent 1. The rank stays.
struct Broadcast {
  static constexpr Traits traits{"broadcast", Family::view};

  static SizedType infer(const Operands& in);
  static std::optional<View> apply(const View& operand, const Sizes& shape);
};

/// Padding is a concat too, with broadcast constants as its outer operands.
struct Concat {
  static constexpr Traits traits{"concat", Family::concat};

  size_t axis = 0;
  SENNIT_FIELDS(axis)

  SizedType infer(const Operands& in) const;
};

} // namespace sennit::graph
