// Reductions over windows or along an axis, and what is computed from them.
#pragma once

#include "base/element.hpp"
#include "graph/primitive.hpp"
#include "graph/window.hpp"

namespace sennit::graph {

/// `minimum` and `maximum` give NaN if any element is NaN.
enum class Reducer : std::uint8_t { sum, product, minimum, maximum };

constexpr std::array<std::string_view, 4> enumerators(Reducer /*tag*/) {
  return {"sum", "product", "minimum", "maximum"};
}

/// The value that reducing nothing gives.
Scalar identity_of(Reducer reducer, ElementType element);

/// The type of operand 0, [N, C, H, W], with a pixel for each position of the window.
SizedType after_window(const Operands& in, const Window& window);

/// Reduces the windows of [N, C, H, W]. Padding takes no part. f32, f64 or integers.
struct Pool {
  static constexpr Traits traits{"pool"};

  Window window;
  Reducer reducer = Reducer::maximum;
  SENNIT_FIELDS(window, reducer)

  SizedType infer(const Operands& in) const;
};

/// Reduces one axis to extent 1. f32, f64 or integers.
struct Reduce {
  static constexpr Traits traits{"reduce"};

  size_t axis = 0;
  Reducer reducer = Reducer::sum;
  SENNIT_FIELDS(axis, reducer)

  SizedType infer(const Operands& in) const;
};

struct Softmax {
  static constexpr Traits traits{"softmax"};

  size_t axis = 0;
  SENNIT_FIELDS(axis)

  SizedType infer(const Operands& in) const;
};

/// (x - mean) / sqrt(variance + epsilon) along one axis.
struct Normalize {
  static constexpr Traits traits{"normalize"};

  size_t axis = 0;
  float epsilon = 0;
  SENNIT_FIELDS(axis, epsilon)

  SizedType infer(const Operands& in) const;
};

/// The positions, as i64, of the `count` least integers along the last axis, in rising order. Of
/// equal ones the first comes first.
struct PartialSort {
  static constexpr Traits traits{"partial_sort"};

  int64_t count = 1;
  SENNIT_FIELDS(count)

  SizedType infer(const Operands& in) const;
};

} // namespace sennit::graph
