#include "optimize/round_trips.hpp"

#include "optimize/straight_line.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::optimize {
namespace {

using kernel::Expr;
using kernel::Op;

Expr cancel_round_trip(Expr expr) {
  const auto [widened, subtracted] = split(expr, Op::subtract);
  const Expr integer = operand(widened, Op::convert, 0);
  const auto [rounded, zero] = split(operand(integer, Op::convert, 0), Op::add);
  if (!is_f32(expr) || !is_f32(rounded) || !operand(rounded, Op::round_even, 0)) {
    return expr;
  }
  const ElementType element = integer.type().element;
  const double low = lowest(element).to_double();
  const double high = highest(element).to_double();
  if (!is_integer(element) || size_of(element) > 2 || zero != subtracted ||
      zero != std::clamp(std::floor(zero), low, high)) {
    return expr;
  }
  // A NaN converts to the integer 0, which the clamp gives only where that is the lowest.
  const Expr clamped = minimum(maximum(rounded, low - zero), high - zero);
  return is_signed(element) ? select(equal(rounded, rounded), clamped, -zero) : clamped;
}

} // namespace

Expr inline_without_round_trips(kernel::Builder& builder, const kernel::Function& function,
                                const kernel::Exprs& arguments) {
  if (!is_straight_line(function)) {
    return builder.inline_call(function, arguments)[0];
  }
  return inline_rewritten(builder, function, arguments, cancel_round_trip);
}

} // namespace sennit::optimize
