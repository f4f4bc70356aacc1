#include "optimize/cheapen_rounding.hpp"

#include "optimize/straight_line.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sennit::optimize {
namespace {

using kernel::Expr;
using kernel::Op;

/// No byte is further than this from its zero point.
constexpr double widest_range = 256;
/// Between this and its inverse, no product that matters is denormal.
constexpr double largest_scale = 0x1p60;
/// Either quotient errs by half a unit in the last place, so further from a tie they round alike.
constexpr uint32_t doubtful_neighbours = 3;

/// Both terms are positive or zero, so that an infinite factor gives no NaN.
struct Reciprocal {
  float high;
  float low;

  explicit Reciprocal(double scale) : high(static_cast<float>(1 / scale)) {
    high = high * scale > 1 ? std::nextafter(high, 0.0F) : high;
    low = static_cast<float>(1 / scale - high);
  }

  float times(float x) const { return std::fma(x, high, x * low); }
  Expr times(Expr x) const { return low == 0 ? x * high : multiply_add(x, high, x * low); }
};

/// Both ways are symmetric in the sign, so the positive ties stand for all.
bool rounds_like_division(const Reciprocal& reciprocal, float scale, double range) {
  for (int below = 0; below < range; ++below) {
    const auto tie = std::bit_cast<uint32_t>(static_cast<float>((below + 0.5) * scale));
    for (uint32_t bits = tie - doubtful_neighbours; bits <= tie + doubtful_neighbours; ++bits) {
      const auto x = std::bit_cast<float>(bits);
      if (std::nearbyint(x / scale) != std::nearbyint(reciprocal.times(x))) {
        return false;
      }
    }
  }
  return true;
}

/// What `rounded` divides by a plausible scale before it rounds. The scale is 0 if it does not.
Split rounded_division(Expr rounded) {
  const Split division = split(operand(rounded, Op::round_even, 0), Op::divide);
  const bool is_plausible = is_f32(rounded) && division.constant >= 1 / largest_scale &&
                            division.constant <= largest_scale;
  return is_plausible ? division : Split{};
}

/// A quotient without a division, which between the bounds rounds to `rounded`. May be none.
Expr cheap_quotient(Expr rounded, double low, double high) {
  const auto [x, scale] = rounded_division(rounded);
  const double range = std::max(std::abs(low), std::abs(high));
  if (scale == 0 || !(range <= widest_range) || low != std::floor(low) ||
      high != std::floor(high)) {
    return {};
  }
  const Reciprocal reciprocal(scale);
  return rounds_like_division(reciprocal, static_cast<float>(scale), range) ? reciprocal.times(x)
                                                                            : Expr{};
}

/// byte(round(x / scale) + zero)
Expr cheapen_conversion(Expr byte) {
  const ElementType element = byte.type().element;
  if (element != ElementType::u8 && element != ElementType::i8) {
    return byte;
  }
  const auto [rounded, zero] = split(operand(byte, Op::convert, 0), Op::add);
  const double low = lowest(element).to_double() - zero;
  const double high = highest(element).to_double() - zero;
  Expr quotient = cheap_quotient(rounded, low, high);
  if (!quotient) {
    return byte;
  }
  // A NaN converts to 0, which the clamp gives only where that is the lowest.
  quotient = is_signed(element) ? select(equal(quotient, quotient), quotient, -zero) : quotient;
  const Expr shifted = minimum(maximum(quotient, low), high) + to_low_bits;
  return convert(bit_cast(shifted, ElementType::i32) + static_cast<int64_t>(zero), element);
}

/// clamp(round(x / scale), low, high), which is what a quantized value is within one function.
Expr cheapen_clamp(Expr clamped) {
  const auto [raised, high] = split(clamped, Op::minimum);
  const auto [rounded, low] = split(raised, Op::maximum);
  const bool is_clamp = raised.value != clamped.value && rounded.value != raised.value;
  const Expr quotient = is_clamp ? cheap_quotient(rounded, low, high) : Expr{};
  return quotient ? minimum(maximum(round_even(quotient), low), high) : clamped;
}

/// The test for a NaN beside such a clamp would keep the division alive.
Expr cheapen_nan_test(Expr test) {
  const Expr rounded = operand(test, Op::equal, 0);
  const auto [x, scale] = rounded_division(rounded);
  return scale != 0 && rounded.value == operand(test, Op::equal, 1).value ? equal(x, x) : test;
}

kernel::SharedFunction cheapen(const kernel::SharedFunction& function) {
  const auto instructions = function->body.blocks[0].body();
  if (std::ranges::count(instructions, Op::round_even, &kernel::Instruction::op) == 0) {
    return function;
  }
  kernel::Builder builder(function->name);
  kernel::Exprs parameters;
  for (const kernel::Value parameter : function->body.parameters) {
    parameters.push_back(builder.parameter(function->type_of(parameter)));
  }
  const Expr result = inline_rewritten(builder, *function, parameters, [](Expr value) {
    return cheapen_nan_test(cheapen_clamp(cheapen_conversion(value)));
  });
  return std::make_shared<kernel::Function>(builder.finish({result}));
}

} // namespace

std::optional<graph::Graph> cheapen_rounding(const graph::Graph& graph, graph::Folder& /*folder*/) {
  return rewrite_straight_lines(graph, cheapen);
}

} // namespace sennit::optimize
