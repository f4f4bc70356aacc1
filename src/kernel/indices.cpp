#include "kernel/indices.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

Expr as_unsigned(Expr value) {
  return convert(value,
                 value.type().element == ElementType::i64 ? ElementType::u64 : ElementType::u32);
}

} // namespace

Expr unsigned_divide(Expr dividend, Expr divisor) {
  return convert(as_unsigned(dividend) / as_unsigned(divisor), dividend.type().element);
}

Expr unsigned_remainder(Expr dividend, Expr divisor) {
  return convert(as_unsigned(dividend) % as_unsigned(divisor), dividend.type().element);
}

Expr clamped(Expr position, Expr extent) {
  return minimum(maximum(position, 0), extent - 1);
}

Expr wrapped(Expr index, Expr extent) {
  return select(index < 0, index + extent, index);
}

Exprs delinearize(Expr number, const Sizes& extents, const Division& divide) {
  const size_t outermost =
      std::ranges::find_if(extents, [](Size n) { return n != 1; }) - extents.begin();
  Exprs coordinates(extents.size(), number.builder->as(number.type(), 0));
  for (size_t axis = extents.size(); axis-- > outermost;) {
    if (axis == outermost) {
      coordinates[axis] = number;
    } else if (extents[axis] != 1) {
      std::tie(number, coordinates[axis]) = divide(number, extents[axis]);
    }
  }
  return coordinates;
}

Exprs delinearize(Expr number, const Sizes& extents) {
  return delinearize(number, extents, [](Expr rest, Size extent) {
    const Expr divisor = rest.builder->as(rest.type(), extent);
    const Expr remainder = unsigned_remainder(rest, divisor);
    return std::pair(unsigned_divide(rest, divisor), remainder);
  });
}

} // namespace sennit::kernel
