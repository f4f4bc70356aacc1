// What the math functions have in common. Private to their source files.
#pragma once

#include "base/error.hpp"
#include "kernel/builder.hpp"
#include "kernel/text.hpp"

namespace sennit::kernel {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr int fraction_bits = 23;
inline constexpr int exponent_bias = 127;

inline void expect_f32(std::string_view function, Expr x) {
  ensure(x.type().element == ElementType::f32, function, " takes f32, got ", x.type());
}

inline Expr as_integer(Expr x) {
  return bit_cast(x, ElementType::i32);
}

inline Expr as_float(Expr bits) {
  return bit_cast(bits, ElementType::f32);
}

inline Expr polynomial(Expr x, std::span<const float> coefficients) {
  Operand sum = coefficients.back();
  for (size_t power = coefficients.size() - 1; power-- > 0;) {
    sum = multiply_add(sum, x, coefficients[power]);
  }
  return sum.expr();
}

/// A NaN passes, as it is the second operand of both.
inline Expr clamp(Expr x, float low, float high) {
  return minimum(high, maximum(low, x));
}

/// Negates `x` where `sign` has its sign bit set.
inline Expr flip_sign(Expr x, Expr sign) {
  return as_float(as_integer(x) ^ (as_integer(sign) & std::numeric_limits<std::int32_t>::min()));
}

} // namespace sennit::kernel
