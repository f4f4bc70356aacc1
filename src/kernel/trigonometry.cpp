// The circular and hyperbolic functions and their inverses. The polynomials were fitted like those
// in math.cpp.
#include "kernel/math.hpp"
#include "kernel/math_parts.hpp"

#include <numbers>

namespace sennit::kernel {
namespace {

/// Their sum is pi to 72 bits.
constexpr std::array pi_parts{0x1.921fb6p+1F, -0x1.777a5cp-24F, -0x1.ee59dap-49F};
constexpr float pi = pi_parts[0];
/// Floats of this size have no fraction, so adding it leaves the nearest integer in the low bits.
constexpr float magic = 0x1.8p23F;

/// x + x^3 rest(x^2)
Expr odd_series(Expr x, std::span<const float> rest) {
  const Expr square = x * x;
  return multiply_add(square * polynomial(square, rest), x, x);
}

/// The angle within a half turn of zero that equals `magnitude`, which is at least 2^20. Its
/// mantissa meets those 64 bits of 1 / (2 pi) that decide the fraction of a turn.
Expr drop_whole_turns(Expr magnitude) {
  constexpr std::array<uint64_t, 3> turns_per_radian{0x0517cc1b727220a9, 0x4fe13abe8fa9a6ee,
                                                     0x06db14acc9e21c82};
  constexpr int least_exponent = exponent_bias + 20;
  const Expr bits = convert(as_integer(magnitude), ElementType::u64);
  const Expr mantissa = (bits & ((1 << fraction_bits) - 1)) | (1 << fraction_bits);
  const Expr shift = (bits >> fraction_bits) - least_exponent;
  const auto word = [&](size_t i) {
    const Expr first = bits.builder->as(bits.type(), turns_per_radian.at(i));
    return select(shift < 64, first, turns_per_radian.at(i + 1));
  };
  const Expr window = (word(0) << shift) | ((word(1) >> 1) >> ~shift);
  const Expr turn = convert((mantissa * window) >> 32, ElementType::i32);
  // The product makes a NaN of an infinity.
  return multiply_add(convert(turn, ElementType::f32), pi * 0x1p-31F, magnitude * 0);
}

/// An angle equal to |x| that is small enough for `sine_about`.
Expr moderate_angle(Expr x) {
  const Expr magnitude = absolute(x);
  return x.builder->branch(
      magnitude <= 0x1p20F, [&] { return magnitude; }, [&] { return drop_whole_turns(magnitude); });
}

/// sin(angle - half_turns pi), negated if `parity` has its lowest bit set.
Expr sine_about(Expr angle, Expr half_turns, Expr parity) {
  constexpr std::array rest{-0.16666658F, 0.008333025F, -0.00019806194F, 2.5976985e-06F};
  for (const float part : pi_parts) {
    angle = exact_multiply_add(half_turns, -part, angle);
  }
  return as_float(as_integer(odd_series(angle, rest)) ^ (as_integer(parity) << 31));
}

Expr sine(Expr angle) {
  const Expr shifted = multiply_add(angle, std::numbers::inv_pi_v<float>, magic);
  return sine_about(angle, shifted - magic, shifted);
}

Expr cosine(Expr angle) {
  const Expr shifted = multiply_add(angle, std::numbers::inv_pi_v<float>, 0.5) + magic;
  return sine_about(angle, shifted - magic - 0.5, shifted);
}

/// Up to 1/2, the arc sine of `a`. Beyond, half its arc cosine.
Expr small_arc(Expr a) {
  constexpr std::array rest{0.16666752F, 0.0749531F, 0.045469023F, 0.024185464F, 0.042157114F};
  return odd_series(select(a <= 0.5, a, square_root(multiply_add(a, -0.5, 0.5))), rest);
}

/// The angle of (run, rise), both not negative.
Expr first_quadrant_angle(Expr rise, Expr run) {
  constexpr std::array rest{-0.33333153F, 0.19993769F, -0.14211024F, 0.10665892F,
                            -0.07551989F, 0.04320933F, -0.01636643F, 0.0029203282F};
  const Expr is_steep = rise > run;
  const Expr quotient = select(is_steep, run, rise) / select(is_steep, rise, run);
  // Two zeros or two infinities have no quotient.
  const Expr slope = select(equal(rise, run), select(equal(rise, 0), rise, 1), quotient);
  const Expr angle = odd_series(slope, rest);
  return select(is_steep, pi / 2 - angle, angle);
}

/// exp(a) / 2, which is finite a little longer than exp(a).
Expr half_exp(Expr a) {
  const Expr is_large = a > 80;
  const Expr power = flushing_exp(select(is_large, a - 1, a));
  return select(is_large, power * (std::numbers::e / 2), power * 0.5);
}

/// log(1 + x), with what the sum rounds away put back.
Expr log1p(Expr x) {
  const Expr sum = 1 + x;
  return log(sum) + select(sum < infinity, (x - (sum - 1)) / sum, 0);
}

/// log(1 + excess), where that is log(2 a) for an `a` whose square would overflow.
Expr hyperbolic_area(Expr a, Expr excess) {
  const Expr is_huge = a > 0x1p30F;
  const Expr area = log1p(select(is_huge, a, excess));
  return select(is_huge, area + std::numbers::ln2, area);
}

} // namespace

Expr sin(Expr x) {
  expect_f32("sin", x);
  return flip_sign(sine(moderate_angle(x)), x);
}

Expr cos(Expr x) {
  expect_f32("cos", x);
  return cosine(moderate_angle(x));
}

Expr tan(Expr x) {
  expect_f32("tan", x);
  const Expr angle = moderate_angle(x);
  const Expr numerator = flip_sign(sine(angle), x);
  return numerator / cosine(angle);
}

Expr asin(Expr x) {
  expect_f32("asin", x);
  const Expr a = absolute(x);
  const Expr arc = small_arc(a);
  return flip_sign(select(a <= 0.5, arc, multiply_add(arc, -2, pi / 2)), x);
}

Expr acos(Expr x) {
  expect_f32("acos", x);
  const Expr a = absolute(x);
  const Expr arc = small_arc(a);
  const Expr near_ends = select(x < 0, multiply_add(arc, -2, pi), arc + arc);
  return select(a <= 0.5, pi / 2 - flip_sign(arc, x), near_ends);
}

Expr atan(Expr x) {
  expect_f32("atan", x);
  return flip_sign(first_quadrant_angle(absolute(x), x.builder->as(x.type(), 1)), x);
}

Expr atan2(Expr y, Expr x) {
  expect_f32("atan2", x);
  const Expr rise = absolute(y);
  const Expr angle = first_quadrant_angle(rise, absolute(x));
  return flip_sign(select(as_integer(x) < 0, pi - angle, angle), y);
}

Expr sinh(Expr x) {
  expect_f32("sinh", x);
  constexpr std::array rest{0.16666716F, 0.008330274F, 0.00020372833F};
  const Expr a = absolute(x);
  const Expr half = half_exp(a);
  return flip_sign(select(a < 1, odd_series(a, rest), half - 0.25 / half), x);
}

Expr cosh(Expr x) {
  expect_f32("cosh", x);
  const Expr half = half_exp(absolute(x));
  return half + 0.25 / half;
}

Expr asinh(Expr x) {
  expect_f32("asinh", x);
  const Expr a = absolute(x);
  const Expr excess = a + a * a / (1 + square_root(multiply_add(a, a, 1)));
  return flip_sign(hyperbolic_area(a, excess), x);
}

Expr acosh(Expr x) {
  expect_f32("acosh", x);
  const Expr above = x - 1;
  const Expr excess = above + square_root(multiply_add(above, above, above + above));
  return select(x < 1, not_a_number, hyperbolic_area(x, excess));
}

Expr atanh(Expr x) {
  expect_f32("atanh", x);
  const Expr a = absolute(x);
  return select(a > 1, not_a_number, flip_sign(0.5 * log1p(2 * (a / (1 - a))), x));
}

} // namespace sennit::kernel
