#include "backend/vulkan/emit/rounding.hpp"

#include <cmath>

namespace sennit::vulkan {
namespace {

using kernel::Expr;

struct Format {
  /// Veltkamp's constant, 2^ceil(digits / 2) + 1.
  double splitter;
  /// Outside of these magnitudes, splitting a number overflows or its partial products underflow.
  double least;
  double greatest;
};

Format format_of(Expr x) {
  return x.type().element == ElementType::f32 ? Format{0x1p12 + 1, 0x1p-64, 0x1p64}
                                              : Format{0x1p27 + 1, 0x1p-512, 0x1p512};
}

/// Two halves of so few digits that the product of any two is exact.
std::pair<Expr, Expr> split(Expr x) {
  const Expr scaled = x * format_of(x).splitter;
  const Expr high = scaled - (scaled - x);
  return {high, x - high};
}

/// Dekker's method. Not finite if an operand is not, or is too large to split.
Expr add_exact_product(Expr a, Expr b, Expr c) {
  const auto [a_high, a_low] = split(a);
  const auto [b_high, b_low] = split(b);
  const Expr product = a * b;
  const Expr lost =
      (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low;
  return (product + c) + lost;
}

/// `correction` is of no use with infinities, and would lose the sign of a zero.
Expr corrected(Expr estimate, Expr correction) {
  return select((absolute(correction) < HUGE_VAL) & not_equal(correction, 0), estimate + correction,
                estimate);
}

bool is_power_of_two(Expr x) {
  const std::optional<Scalar> known = x.builder->constant_of(x);
  int exponent = 0;
  return known && std::abs(std::frexp(known->to_double(), &exponent)) == 0.5;
}

} // namespace

Expr emulate_exact_multiply_add(Expr a, Expr b, Expr c) {
  const Expr exact = add_exact_product(a, b, c);
  return select(absolute(exact) < HUGE_VAL, exact, multiply_add(a, b, c));
}

Expr refined_quotient(Expr dividend, Expr divisor) {
  // Either way a float holds the quotient only if the divisor is a power of two, whose reciprocal
  // is exact. That spares the activation functions.
  if (is_power_of_two(dividend) || is_power_of_two(divisor)) {
    return dividend / divisor;
  }
  // The reciprocal of a huge divisor would be flushed to zero, as would a tiny residual.
  const auto [splitter, least, greatest] = format_of(divisor);
  const Expr one = divisor.builder->as(divisor.type(), 1);
  const Expr size = absolute(divisor);
  const Expr scale = select(size > greatest, one * least, select(size < least, greatest, one));
  dividend = dividend * scale;
  divisor = divisor * scale;
  const Expr estimate = dividend / divisor;
  const Expr residual = add_exact_product(-estimate, divisor, dividend);
  return corrected(estimate, select(absolute(dividend) < least * 0x1p-12, 0, residual / divisor));
}

Expr refined_square_root(Expr radicand) {
  const Expr estimate = square_root(radicand);
  const Expr residual = add_exact_product(-estimate, estimate, radicand);
  return corrected(
      estimate, select(radicand < format_of(radicand).least, 0, residual / (estimate + estimate)));
}

} // namespace sennit::vulkan
