// The polynomials are minimax fits of the error in ULPs, by Lawson's reweighted least squares,
// with each coefficient rounded to f32 before the rest were fitted again. They are listed from the
// lowest power up.
#include "kernel/math.hpp"

#include "kernel/math_parts.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace sennit::kernel {
namespace {

/// It has so few digits that its product with any exponent is exact, fused or not.
constexpr float ln2_high = 0x1.62e4p-1F;
constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
/// exp of anything less rounds to zero.
constexpr float least_exp_argument = -103.97208F;
/// The least and the greatest argument whose exp is a normal number.
constexpr float least_normal_exp_argument = -87.33654F;
constexpr float greatest_exp_argument = 88.72283F;

/// exp(r) for |r| <= ln(2) / 2, to 1.1 ULP and to 0.04 ULP.
constexpr std::array quick_exp{1.0F,        0.99999946F,  0.49999145F,
                               0.16668174F, 0.041898537F, 0.008262642F};
constexpr std::array precise_exp{1.0F,         1.0F,         0.4999999F,   0.16666521F,
                                 0.041668896F, 0.008368679F, 0.0013788933F};

/// x = k ln(2) + remainder, with k an integer and |remainder| <= ln(2) / 2.
struct ExpReduction {
  Expr remainder;
  /// k + bias, shifted to where a float has its exponent.
  Expr exponent;
};

ExpReduction reduce_for_exp(Expr x, int bias) {
  // Floats of this size have no fraction: the sum is rounded, and its low bits are k + bias.
  const float magic = 0x1.8p23F + static_cast<float>(bias);
  const Expr shifted = multiply_add(x, std::numbers::log2e_v<float>, magic);
  const Expr k = shifted - magic;
  return {multiply_add(k, -ln2_low, multiply_add(k, -ln2_high, x)), as_integer(shifted)
                                                                        << fraction_bits};
}

/// 1 + exp(x), for x from -87 to 89. It is infinite from 88.4 on.
Expr one_plus_exp(Expr x) {
  const auto [remainder, exponent] = reduce_for_exp(x, exponent_bias);
  return multiply_add(polynomial(remainder, quick_exp), as_float(exponent), 1);
}

/// x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
struct LogReduction {
  Expr mantissa;
  Expr exponent;
};

LogReduction reduce_for_log(Expr x) {
  constexpr auto root_of_half = std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2);
  // The bits that a denormal would have if exponents went on below zero. It is its own bits times
  // 2^-149, and converting those takes no slow path of the hardware.
  const Expr normalized = as_integer(convert(as_integer(x), ElementType::f32));
  const Expr bits = select(x < std::numeric_limits<float>::min(),
                           normalized - (149 << fraction_bits), as_integer(x));
  const Expr exponent = (bits - root_of_half) >> fraction_bits;
  return {as_float(bits - (exponent << fraction_bits)), convert(exponent, ElementType::f32)};
}

/// `logarithm` where `x` is positive and finite, and what is due elsewhere.
Expr with_log_special_cases(Expr x, Expr logarithm) {
  const Expr above = select(x < infinity, logarithm, x);
  return select(x < 0, not_a_number, select(equal(x, 0), -infinity, above));
}

/// A number with twice the precision of a float, as the sum of two.
struct Wide {
  Expr high;
  Expr low;
};

Wide wide_constant(Expr like, double value) {
  const auto high = static_cast<float>(value);
  return {like.builder->as(like.type(), high), like.builder->as(like.type(), value - high)};
}

/// `large` must be zero, or not less than `small` in magnitude.
Wide wide_sum(Wide large, Wide small) {
  const Expr high = large.high + small.high;
  const Expr lost = small.high - (high - large.high);
  return {high, lost + large.low + small.low};
}

Wide wide_product(Wide a, Expr b) {
  const Expr high = a.high * b;
  return {high, multiply_add(a.low, b, exact_multiply_add(a.high, b, -high))};
}

Wide wide_product(Wide a, Wide b) {
  const Wide product = wide_product(a, b.high);
  return {product.high, multiply_add(a.high, b.low, product.low)};
}

/// For positive, finite `x`. With s = (m - 1) / (m + 1), log(m) = 2 s + 2/3 s^3 + s^5 rest(s^2).
Wide wide_log(Expr x) {
  constexpr std::array rest{0.40000153F, 0.28547093F, 0.23419516F};
  const auto [mantissa, exponent] = reduce_for_log(x);
  const Expr numerator = mantissa - 1;
  const Expr denominator = mantissa + 1;
  const Expr lost = mantissa - (denominator - 1);
  const Expr reciprocal = 1 / denominator;
  const Expr quotient = numerator * reciprocal;
  const Expr left =
      multiply_add(-quotient, lost, exact_multiply_add(-quotient, denominator, numerator));
  const Wide s{quotient, left * reciprocal};

  const Wide square = wide_product(s, s);
  const Wide tail{square.high * polynomial(square.high, rest), wide_constant(x, 0).low};
  const Wide cubic = wide_product(square, wide_sum(wide_constant(x, 2.0 / 3), tail));
  const Wide of_mantissa = wide_product(s, wide_sum(wide_constant(x, 2), cubic));
  return wide_sum(wide_product(wide_constant(x, std::numbers::ln2), exponent), of_mantissa);
}

Expr wide_exp(Wide x) {
  // Beyond this the result is zero or infinite, and the low part may be anything.
  constexpr float limit = -least_exp_argument;
  const auto [remainder, exponent] = reduce_for_exp(clamp(x.high, -limit, limit), 0);
  const Expr low = select(absolute(x.high) < limit, x.low, 0);
  // 2^k may lie outside the range of floats, but neither of its halves does.
  const Expr k = exponent >> fraction_bits;
  const Expr half = k >> 1;
  const auto power_of_two = [](Expr n) { return as_float((n + exponent_bias) << fraction_bits); };
  const Expr partly_scaled = polynomial(remainder + low, precise_exp) * power_of_two(half);
  return select(x.high < -limit, 0, partly_scaled) * power_of_two(k - half);
}

Expr general_pow(Expr base, Expr exponent) {
  const Expr magnitude = absolute(base);
  Wide logarithm = wide_log(magnitude);
  logarithm.high = with_log_special_cases(magnitude, logarithm.high);
  const Expr power = wide_exp(wide_product(logarithm, exponent));
  const Expr is_one = equal(magnitude, 1);
  const Expr unsigned_result = select(is_one | equal(exponent, 0), 1, power);

  const Expr is_whole = equal(floor(exponent), exponent);
  const Expr half = exponent * 0.5;
  const Expr is_odd = is_whole & not_equal(floor(half), half);
  const Expr is_negative = base < 0;
  const Expr is_complex = is_negative & (base > -infinity) & ~is_whole;
  return select(is_complex, not_a_number,
                select(is_odd, flip_sign(unsigned_result, base), unsigned_result));
}

} // namespace

Expr exp(Expr x) {
  expect_f32("exp", x);
  // A denormal result is first made 2^32 times as large, and the last product rounds it. That
  // product takes the hardware's slow path only where it gives a denormal.
  constexpr int lift = 32;
  const auto [remainder, exponent] = reduce_for_exp(x, 0);
  const Expr is_tiny = x < least_normal_exp_argument;
  const Expr power = as_float(as_integer(polynomial(remainder, quick_exp)) +
                              select(is_tiny, exponent + (lift << fraction_bits), exponent));
  const Expr lifted = select(x <= greatest_exp_argument, select(x < least_exp_argument, 0, power),
                             maximum(infinity, x));
  return lifted * select(is_tiny, x.builder->as(x.type(), 0x1p-32F), 1);
}

Expr lifted_exp(Expr x) {
  expect_f32("exp", x);
  const auto [remainder, exponent] = reduce_for_exp(x, exponent_bias + std::ilogb(exp_lift));
  return select(x < least_exp_argument, 0, polynomial(remainder, quick_exp) * as_float(exponent));
}

Expr flushing_exp(Expr x) {
  expect_f32("exp", x);
  // Adding to the exponent, unlike multiplying by 2^k, reaches both ends of the normal numbers.
  const auto [remainder, exponent] = reduce_for_exp(x, 0);
  const Expr power = as_float(as_integer(polynomial(remainder, quick_exp)) + exponent);
  const Expr not_above = select(x < least_normal_exp_argument, 0, power);
  return select(x <= greatest_exp_argument, not_above, maximum(infinity, x));
}

Expr log(Expr x) {
  expect_f32("log", x);
  // log(1 + f) = f + f^2 rest(f)
  constexpr std::array rest{-0.4999999F, 0.33333328F,  -0.2500141F, 0.20001844F, -0.16612723F,
                            0.14185113F, -0.13217525F, 0.12877822F, -0.07650409F};
  const auto [mantissa, exponent] = reduce_for_log(x);
  const Expr f = mantissa - 1;
  const Expr small = multiply_add(f * polynomial(f, rest), f, exponent * ln2_low);
  return with_log_special_cases(x, multiply_add(exponent, ln2_high, f + small));
}

Expr exp2(Expr x) {
  expect_f32("exp2", x);
  constexpr std::array power{1.0F,         0.693147F,    0.24022247F,
                             0.055507112F, 0.009671294F, 0.0013269404F};
  // As in `reduce_for_exp`, the low bits of this sum are the nearest integer.
  constexpr float magic = 0x1.8p23F;
  const Expr shifted = x + magic;
  const Expr mantissa = polynomial(x - (shifted - magic), power);
  const Expr result = as_float(as_integer(mantissa) + (as_integer(shifted) << fraction_bits));
  return select(x < 128, select(x < -126, 0, result), maximum(infinity, x));
}

Expr log2(Expr x) {
  expect_f32("log2", x);
  // log2(1 + f) = f rest(f)
  constexpr std::array rest{1.442695F,    -0.7213474F, 0.480909F,    -0.36070055F, 0.28795248F,
                            -0.23901528F, 0.21549083F, -0.20678723F, 0.12581612F};
  const auto [mantissa, exponent] = reduce_for_log(x);
  const Expr f = mantissa - 1;
  return with_log_special_cases(x, multiply_add(f, polynomial(f, rest), exponent));
}

Expr pow(Expr base, Expr exponent) {
  expect_f32("pow", base);
  Builder& builder = *base.builder;
  const auto square = [&] { return base * base; };
  const auto cube = [&] { return square() * base; };
  return builder.branch(equal(exponent, 2), square, [&] {
    return builder.branch(equal(exponent, 3), cube, [&] { return general_pow(base, exponent); });
  });
}

Expr tanh(Expr x) {
  expect_f32("tanh", x);
  // tanh(a) = a + a^3 rest(a^2) up to the threshold, below which 1 - 2 / (1 + exp(2 a)) cancels.
  constexpr float threshold = 0.625F;
  constexpr std::array rest{-0.3333329F, 0.13331598F, -0.053751178F, 0.020674586F, -0.0057436842F};
  const Expr a = absolute(x);
  const auto near_zero = [&] {
    const Expr square = a * a;
    return multiply_add(square * polynomial(square, rest), a, a);
  };
  const auto far_from_zero = [&] { return 1 - 2 / one_plus_exp(minimum(20, a + a)); };
  return flip_sign(x.builder->branch(a < threshold, near_zero, far_from_zero), x);
}

Expr erf(Expr x) {
  expect_f32("erf", x);
  // erf(x) = 2 t / (1 + t^2), where t = (x + x^3 odd(x^2)) / even(x^2). That form is flat at t = 1,
  // so rounding errors fade as x grows, where those of a plain quotient would add up.
  constexpr std::array odd{0.14440274F, 0.017800756F, 0.0005813702F, -6.26218e-06F};
  constexpr std::array even{1.7724539F, 0.2825751F, 0.06356486F, 0.004102605F};
  // The first argument for which this code arrives at 1.
  constexpr float saturation = 3.81525373F;
  const Expr a = clamp(x, -saturation, saturation);
  const Expr square = a * a;
  const Expr p = multiply_add(polynomial(square, odd), a * square, a);
  const Expr q = polynomial(square, even);
  const Expr numerator = p * (q + q);
  return numerator / multiply_add(q, q, p * p);
}

Expr sigmoid(Expr x) {
  expect_f32("sigmoid", x);
  // Negating last lets back ends fold the sign into the multiply-adds.
  return 1 / one_plus_exp(-clamp(x, -89, 87));
}

} // namespace sennit::kernel
