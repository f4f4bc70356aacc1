#include "backend/common/expressions.hpp"

namespace sennit::backend {

using graph::Reducer;

Expr displaced(Expr offset, Expr coordinate, const std::vector<Digit>& digits) {
  const ElementType element = coordinate.type().element;
  for (size_t place = digits.size(); place-- > 0;) {
    const Digit& digit = digits[place];
    Expr value = coordinate;
    if (digit.extent) {
      value = unsigned_remainder(coordinate, convert(digit.extent, element));
      coordinate = unsigned_divide(coordinate, convert(digit.extent, element));
    }
    const Expr term = value * convert(digit.stride, element);
    offset = offset ? offset + term : term;
  }
  return offset;
}

Expr combine(Reducer reducer, Expr so_far, Expr next) {
  if (reducer == Reducer::sum) {
    return so_far + next;
  }
  if (reducer == Reducer::product) {
    return so_far * next;
  }
  // The instruction passes on a NaN in its second operand only.
  const Expr extreme = reducer == Reducer::maximum ? maximum(so_far, next) : minimum(so_far, next);
  return is_float(next.type().element) ? select(equal(so_far, so_far), extreme, so_far) : extreme;
}

} // namespace sennit::backend
