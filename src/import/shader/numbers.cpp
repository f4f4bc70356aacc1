// Each is exact, and picks a cheaper form where ranges allow it.
#include "import/shader/numbers.hpp"

#include "import/shader/types.hpp"

#include <bit>

namespace sennit::import::shader {

using kernel::Op;

int width_of(Expr value) {
  return static_cast<int>(8 * size_of(value.type().element));
}

Expr as_signed(Expr integer) {
  return convert(integer, signed_type(integer.type().element));
}

Expr as_unsigned(Expr integer) {
  return convert(integer, integer_of_size(size_of(integer.type().element), false));
}

Expr widen(Expr value) {
  return is_float(value.type().element) && width_of(value) < 32 ? convert(value, ElementType::f32)
                                                                : value;
}

Expr reinterpret(Expr value, ElementType type) {
  return is_float(type) || is_float(value.type().element) ? bit_cast(value, type)
                                                          : convert(value, type);
}

Expr apply_unsigned(Ranges& ranges, Op op, Expr a, Expr b) {
  if (ranges.is_natural(a) && (op == Op::shift_right || ranges.is_natural(b))) {
    return a.builder->apply(op, {a, b});
  }
  return as_signed(a.builder->apply(op, {as_unsigned(a), as_unsigned(b)}));
}

Expr divide_integers(Ranges& ranges, Op op, Expr a, Expr b, bool are_signed) {
  if (are_signed && !(ranges.is_natural(a) && ranges.is_natural(b))) {
    return a.builder->apply(op, {a, b});
  }
  const std::optional<Scalar> divisor = a.builder->constant_of(b);
  if (!divisor || !std::has_single_bit(divisor->bits)) {
    return as_signed(a.builder->apply(op, {as_unsigned(a), as_unsigned(b)}));
  }
  const Expr shift = a.builder->as(a.type(), std::countr_zero(divisor->bits));
  return op == Op::divide ? apply_unsigned(ranges, Op::shift_right, a, shift)
                          : a & (divisor->bits - 1);
}

Expr modulo(Ranges& ranges, Expr a, Expr b) {
  const std::optional<Scalar> divisor = a.builder->constant_of(b);
  if (ranges.is_natural(b) &&
      (ranges.is_natural(a) || (divisor && std::has_single_bit(divisor->bits)))) {
    return divide_integers(ranges, Op::remainder, a, b, false);
  }
  const Expr remainder = a % b;
  return select(not_equal(remainder, 0) & ((remainder ^ b) < 0), remainder + b, remainder);
}

Expr count_ones(Expr integer) {
  constexpr uint64_t ones = ~uint64_t{0};
  Expr sums = as_unsigned(integer);
  sums = sums - ((sums >> 1) & (ones / 3));
  const Expr pairs = sums & (ones / 5);
  sums = pairs + ((sums >> 2) & (ones / 5));
  sums = (sums + (sums >> 4)) & (ones / 17);
  return as_signed((sums * (ones / 255)) >> (width_of(integer) - 8));
}

Expr truncate(Expr value) {
  return select(value < 0, ceiling(value), floor(value));
}

Expr clamp(Expr value, kernel::Operand low, kernel::Operand high) {
  return minimum(maximum(value, low), high);
}

Expr interpolate(Expr a, Expr b, Expr weight) {
  return multiply_add(b, weight, multiply_add(-weight, a, a));
}

Expr unpack_field(Expr word, int index, ElementType type) {
  const int bits = static_cast<int>(8 * size_of(type));
  if (is_float(type)) {
    return bit_cast(convert(word >> (index * bits), integer_of_size(size_of(type), true)), type);
  }
  word = convert(word, ElementType::i32);
  return is_signed(type) ? (word << (32 - (index + 1) * bits)) >> (32 - bits)
                         : (word >> (index * bits)) & ((1 << bits) - 1);
}

Expr pack_fields(const Exprs& fields, int bits, ElementType type) {
  const ElementType wide = integer_of_size(std::max(size_of(type), sizeof(int32_t)), true);
  Expr word = fields[0].builder->as({wide}, 0);
  for (int shift = 0; const Expr field : fields) {
    const ElementType integer = integer_of_size(size_of(field.type().element), true);
    const Expr low = convert(reinterpret(field, integer), wide) & (~uint64_t{0} >> (64 - bits));
    word = word | (low << shift);
    shift += bits;
  }
  return reinterpret(convert(word, integer_of_size(size_of(type), true)), type);
}

Expr to_fraction(Expr integer, ElementType type) {
  const Expr fraction = convert(integer, ElementType::f32) * (1 / highest(type).to_double());
  return is_signed(type) ? maximum(fraction, -1) : fraction;
}

Expr from_fraction(Expr fraction, ElementType type) {
  // Floats of this size have no fraction: the sum is rounded, and its low bits are the integer.
  constexpr float magic = 0x1.8p23F;
  if (is_signed(type)) {
    fraction = select(equal(fraction, fraction), fraction, 0);
  }
  const Expr limited = clamp(fraction, is_signed(type) ? -1 : 0, 1);
  return bit_cast(multiply_add(limited, highest(type).to_double(), magic), ElementType::i32);
}

} // namespace sennit::import::shader
