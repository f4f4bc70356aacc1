// Each float has the five exponent bits of f16, and is converted through the bits of f32.
#include "ops/packed_floats.hpp"

#include <cmath>

namespace sennit::ops {
namespace {

using kernel::Expr;

constexpr int exponent_bits = 5;
constexpr int greatest_exponent = (1 << exponent_bits) - 1;
constexpr int least_normal_power = -14;
constexpr int f32_mantissa_bits = 23;
/// The difference of the two formats' exponent biases, in the place of an f32's exponent.
constexpr int32_t rebias = (127 - 15) << f32_mantissa_bits;

struct Field {
  int shift;
  int mantissa_bits;
};

constexpr std::array<Field, 3> fields{{{0, 6}, {11, 6}, {22, 5}}};

Expr decode(Expr bits, int mantissa_bits) {
  const Expr exponent = bits >> mantissa_bits;
  const Expr normal = (bits << (f32_mantissa_bits - mantissa_bits)) + rebias;
  // Twice the difference makes the greatest exponent that of f32.
  const Expr wide = select(equal(exponent, greatest_exponent), normal + rebias, normal);
  return select(equal(exponent, 0),
                convert(bits, ElementType::f32) *
                    std::ldexp(1.0, least_normal_power - mantissa_bits),
                bit_cast(wide, ElementType::f32));
}

Expr encode(Expr value, int mantissa_bits) {
  const int infinity = greatest_exponent << mantissa_bits;
  const Expr normal =
      (bit_cast(value, ElementType::i32) - rebias) >> (f32_mantissa_bits - mantissa_bits);
  const Expr denormal = convert(
      maximum(value, 0) * std::ldexp(1.0, mantissa_bits - least_normal_power), ElementType::i32);
  const Expr finite =
      select(value < std::ldexp(1.0, least_normal_power), denormal, minimum(normal, infinity - 1));
  const int quiet_nan = infinity | 1 << (mantissa_bits - 1);
  return select(equal(value, value), select(equal(value, HUGE_VAL), infinity, finite), quiet_nan);
}

} // namespace

kernel::Exprs unpack_floats(Expr word) {
  kernel::Exprs colour;
  for (const auto [shift, mantissa_bits] : fields) {
    const int mask = (1 << (exponent_bits + mantissa_bits)) - 1;
    colour.push_back(decode((word >> shift) & mask, mantissa_bits));
  }
  return colour;
}

Expr pack_floats(const kernel::Exprs& colour) {
  Expr word = colour[0].builder->as({ElementType::i32}, 0);
  for (size_t i = 0; const auto [shift, mantissa_bits] : fields) {
    word = word | (encode(colour[i++], mantissa_bits) << shift);
  }
  return word;
}

} // namespace sennit::ops
