#include "kernel/float8.hpp"

#include <cmath>

namespace sennit::kernel {
namespace {

using enum ElementType;

constexpr int f32_fraction_bits = 23;
constexpr int f32_bias = 127;
constexpr int f32_infinity = 0x7f800000;
constexpr int sign_bit = 0x80;
constexpr int not_a_number = 0x7f;

struct Format {
  int fraction_bits;
  int bias;
  /// The first magnitude that is not finite, and what an overflow gives.
  int overflow;

  int dropped_bits() const { return f32_fraction_bits - fraction_bits; }
  /// What f32's exponent has more, in its place.
  int extra_bias() const { return (f32_bias - bias) << f32_fraction_bits; }
  double least_denormal() const { return std::ldexp(1.0, 1 - bias - fraction_bits); }
};

Format format_of(ElementType element) {
  return element == f8e4m3 ? Format{3, 7, not_a_number} : Format{2, 15, 0x7c};
}

/// The bits of an f32 that rounds to 8 bits as `x` itself does. Only f64 needs care: it is rounded
/// to odd, since the nearest f32 could land on a tie.
Expr bits_on_the_way(Expr x) {
  const Expr nearest = convert(x, f32);
  const Expr bits = bit_cast(nearest, i32);
  if (x.type().element != f64) {
    return bits;
  }
  const Expr back = convert(nearest, f64);
  return (bits - convert(absolute(back) > absolute(x), i32)) | convert(not_equal(back, x), i32);
}

} // namespace

Expr widen_float8(Expr x) {
  const Format format = format_of(x.type().element);
  const Expr bits = convert(bit_cast(x, u8), i32);
  const Expr magnitude = bits & (sign_bit - 1);
  const Expr moved = magnitude << format.dropped_bits();
  const Expr denormal = bit_cast(convert(magnitude, f32) * format.least_denormal(), i32);
  const Expr finite =
      select(magnitude < (1 << format.fraction_bits), denormal, moved + format.extra_bias());
  const Expr wide = select(magnitude < format.overflow, finite, moved | f32_infinity);
  return bit_cast(wide | ((bits & sign_bit) << 24), f32);
}

Expr narrow_to_float8(Expr x, ElementType element) {
  const Format format = format_of(element);
  const Expr bits = bits_on_the_way(x);
  const Expr magnitude = bits & std::numeric_limits<std::int32_t>::max();

  const int below_half = (1 << (format.dropped_bits() - 1)) - 1;
  const Expr tie_to_even = (magnitude >> format.dropped_bits()) & 1;
  const Expr normal =
      (magnitude + tie_to_even + (below_half - format.extra_bias())) >> format.dropped_bits();
  // The last bit of this float is worth one denormal, so the addition does the rounding.
  const Scalar magic = Scalar::from_double(f32, format.least_denormal() * 0x1p23);
  const Expr denormal = bit_cast(bit_cast(magnitude, f32) + magic.to_double(), i32) - magic.bits;

  const int least_normal = format.extra_bias() + (1 << f32_fraction_bits);
  const Expr number = select(magnitude < least_normal, denormal, minimum(normal, format.overflow));
  const Expr narrow = select(magnitude > f32_infinity, not_a_number, number);
  return bit_cast(convert(narrow | ((bits >> 24) & sign_bit), u8), element);
}

} // namespace sennit::kernel
