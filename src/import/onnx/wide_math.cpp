// f32 goes to the kernels' own functions. f64 is rare, and gets plain series after the reduction.
#include "import/onnx/wide_math.hpp"

#include "kernel/math.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace sennit::import::onnx {
namespace {

using kernel::Expr;
using kernel::Exprs;
using enum ElementType;

constexpr int fraction_bits = 52;
constexpr int exponent_bias = 1023;
/// What `std::numbers::ln2` lacks.
constexpr double rest_of_ln2 = 0x1.abc9e3b39803fp-56;

bool is_wide(Expr x) {
  return x.type().element == f64;
}

/// exp(x) - 1 for |x| up to ln(2) / 2.
Expr exp_series(Expr x) {
  Expr sum = x.builder->as(x.type(), 1);
  for (int term = 14; term > 1; --term) {
    sum = multiply_add(sum, x * (1.0 / term), 1);
  }
  return x * sum;
}

Expr power_of_two(Expr exponent) {
  return bit_cast((exponent + exponent_bias) << fraction_bits, f64);
}

/// By repeated squaring, for an exponent whose magnitude is below 2^`bits`.
Expr whole_power(Expr base, Expr exponent, int bits) {
  const Expr count = convert(absolute(exponent), i32);
  Expr result = base.builder->as(base.type(), 1);
  for (int bit = 0; bit < bits; ++bit) {
    result = select(not_equal(count & (1 << bit), 0), result * base, result);
    base = base * base;
  }
  return select(exponent < 0, 1 / result, result);
}

/// The angle within a half turn of zero that equals `x`, which is at least 2^48 in magnitude. By
/// Payne and Hanek's method, its mantissa meets those bits of 1 / (2 pi) that decide the fraction
/// of a turn.
Expr drop_whole_turns(Expr x) {
  // The first word is the whole part.
  constexpr auto turns_per_radian = std::to_array<uint64_t>(
      {0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158,
       0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121,
       0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e, 0xc7fe25fff7816603,
       0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e,
       0xcf41ce7de294a4ba, 0x9afed7ec47e35742});
  constexpr uint64_t unit = uint64_t{1} << fraction_bits;
  const Expr bits = bit_cast(absolute(x), u64);
  const Expr mantissa = (bits & (unit - 1)) | unit;
  const Expr shift = (bits >> fraction_bits) - (exponent_bias + fraction_bits - 64);
  const auto word = [&](size_t later) {
    Expr chosen = x.builder->as(bits.type(), 0);
    for (size_t i = 0; i + later < turns_per_radian.size(); ++i) {
      chosen = select(equal(shift >> 6, i), turns_per_radian.at(i + later), chosen);
    }
    return chosen;
  };
  const auto window = [&](size_t i) { return (word(i) << shift) | ((word(i + 1) >> 1) >> ~shift); };
  // The upper half of the mantissa's product with the second window, but for its last bits.
  const Expr carry = (mantissa >> 32) * (window(1) >> 32) +
                     (((mantissa >> 32) * (window(1) & 0xffffffffU)) >> 32) +
                     (((mantissa & 0xffffffffU) * (window(1) >> 32)) >> 32);
  const Expr turn = convert(convert(mantissa * window(0) + carry, i64), f64);
  // The product makes a NaN of an infinity.
  return multiply_add(select(x < 0, -turn, turn), std::numbers::pi * 0x1p-63, x * 0);
}

/// sin(angle + quarters * pi / 2)
Expr shifted_sine(Expr angle, int quarters) {
  const Expr x = angle.builder->branch(
      absolute(angle) <= 0x1p48, [&] { return angle; }, [&] { return drop_whole_turns(angle); });
  const Expr steps = round_even(x * (2 * std::numbers::inv_pi));
  Expr rest = x;
  for (const double part : {std::numbers::pi / 2, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}) {
    rest = exact_multiply_add(steps, -part, rest);
  }
  Expr odd = x.builder->as(x.type(), 1);
  Expr even = odd;
  for (int term = 18; term > 0; term -= 2) {
    odd = multiply_add(odd, rest * rest * (-1.0 / (term * (term + 1))), 1);
    even = multiply_add(even, rest * rest * (-1.0 / (term * (term - 1))), 1);
  }
  const Expr quarter = convert(steps, i64) + quarters;
  const Expr result = select(equal(quarter & 1, 0), rest * odd, even);
  return select(equal(quarter & 2, 0), result, -result);
}

} // namespace

Expr exponential(Expr x) {
  if (!is_wide(x)) {
    return exp(x);
  }
  // Beyond these the result is zero or infinite. A NaN passes through.
  x = minimum(710, maximum(-746, x));
  const Expr steps = round_even(x * std::numbers::log2e);
  const Expr rest =
      multiply_add(steps, -rest_of_ln2, exact_multiply_add(steps, -std::numbers::ln2, x));
  // In two halves, since the whole power may be out of range.
  const Expr exponent = convert(steps, i64);
  const Expr half = exponent >> 1;
  return (1 + exp_series(rest)) * power_of_two(half) * power_of_two(exponent - half);
}

Expr logarithm(Expr x) {
  if (!is_wide(x)) {
    return log(x);
  }
  // x is 2^exponent * near_one, and log(near_one) is 2 * atanh(ratio).
  const Expr is_denormal = x < std::numeric_limits<double>::min();
  const Expr bits = bit_cast(select(is_denormal, x * 0x1p52, x), i64);
  const Expr exponent = (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> fraction_bits;
  const Expr near_one = bit_cast(bits - (exponent << fraction_bits), f64);
  const Expr ratio = (near_one - 1) / (near_one + 1);
  Expr sum = x.builder->as(x.type(), 0);
  for (int term = 23; term > 0; term -= 2) {
    sum = multiply_add(sum, ratio * ratio, 2.0 / term);
  }
  const Expr result =
      multiply_add(convert(select(is_denormal, exponent - fraction_bits, exponent), f64),
                   std::numbers::ln2, ratio * sum);
  return select(equal(x, 0), -HUGE_VAL, select(x < 0, NAN, select(x < HUGE_VAL, result, x)));
}

Expr exp_less_one(Expr x) {
  return x.builder->branch(
      absolute(x) < std::numbers::ln2 / 2, [&] { return exp_series(x); },
      [&] { return exponential(x) - 1; });
}

Expr hyperbolic_tangent(Expr x) {
  if (!is_wide(x)) {
    return tanh(x);
  }
  // From 20 on the result rounds to 1.
  const Expr grown = exp_less_one(2 * minimum(20, maximum(-20, x)));
  return grown / (grown + 2);
}

Expr sine(Expr x) {
  return is_wide(x) ? shifted_sine(x, 0) : sin(x);
}

Expr cosine(Expr x) {
  return is_wide(x) ? shifted_sine(x, 1) : cos(x);
}

Expr logistic(Expr x) {
  return is_wide(x) ? 1 / (1 + exponential(-x)) : sigmoid(x);
}

Expr error_function(Expr x) {
  if (!is_wide(x)) {
    return erf(x);
  }
  // The sum of (2x^2)^n / (2n + 1)!! has no term that cancels another. From 6 on, erf rounds to 1.
  constexpr int terms = 104;
  const Expr square = x * x;
  const auto add_term = [&](Expr number, const Exprs& sum) {
    return Exprs{multiply_add(sum[0], square / (terms + 0.5 - convert(number, f64)), 1)};
  };
  const Expr one = x.builder->as(x.type(), 1);
  const Expr sum = x.builder->loop(0, terms, 1, {one}, add_term)[0];
  const Expr result = x * (2 * std::numbers::inv_sqrtpi) * exponential(-square) * sum;
  return select(x >= 6, one, select(x <= -6, -one, minimum(1, maximum(-1, result))));
}

Expr raised(Expr base, Expr exponent) {
  if (!is_wide(base)) {
    return pow(base, exponent);
  }
  constexpr int whole_bits = 6;
  const Expr size = absolute(base);
  const Expr is_whole = equal(floor(exponent), exponent);
  const Expr is_odd = is_whole & not_equal(floor(exponent * 0.5), exponent * 0.5);
  const Expr magnitude = base.builder->branch(
      is_whole & (absolute(exponent) < (1 << whole_bits)),
      [&] { return whole_power(size, exponent, whole_bits); },
      [&] {
        const Expr is_one = equal(base, 1) | (equal(size, 1) & is_whole);
        return select(is_one, 1, exponential(exponent * logarithm(size)));
      });
  const Expr result = select(is_odd & (bit_cast(base, i64) < 0), -magnitude, magnitude);
  return select((base < 0) & (base > -HUGE_VAL) & ~is_whole, NAN, result);
}

kernel::Expr log_of_one_plus(kernel::Expr x) {
  // The quotient makes up for the rounding of the sum.
  const kernel::Expr sum = 1 + x;
  return select(equal(sum, 1) | equal(x, HUGE_VAL), x, logarithm(sum) * (x / (sum - 1)));
}

} // namespace sennit::import::onnx
