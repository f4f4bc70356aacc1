// f32 goes to the kernels' own functions. f64 is rare, and gets plain series after the reduction.
#include "import/onnx/wide_math.hpp"

#include "kernel/math.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace sennit::import::onnx {
namespace {

using kernel::Expr;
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

} // namespace

Expr exponential(Expr x) {
  if (!is_wide(x)) {
    return exp(x);
  }
  // Beyond these the result is zero or infinite. A NaN passes through.
  x = minimum(710, maximum(-746, x));
  const Expr steps = round_even(x * std::numbers::log2e);
  const Expr rest = multiply_add(steps, -rest_of_ln2, multiply_add(steps, -std::numbers::ln2, x));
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
  const Expr bits = bit_cast(x, i64);
  const Expr exponent = (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> fraction_bits;
  const Expr near_one = bit_cast(bits - (exponent << fraction_bits), f64);
  const Expr ratio = (near_one - 1) / (near_one + 1);
  Expr sum = x.builder->as(x.type(), 0);
  for (int term = 23; term > 0; term -= 2) {
    sum = multiply_add(sum, ratio * ratio, 2.0 / term);
  }
  const Expr result = multiply_add(convert(exponent, f64), std::numbers::ln2, ratio * sum);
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

} // namespace sennit::import::onnx
