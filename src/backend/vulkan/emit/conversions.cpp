#include "backend/vulkan/emit/conversions.hpp"

namespace sennit::vulkan {
namespace {

using kernel::Expr;
using enum ElementType;

bool is_narrow_float(ElementType element) {
  return element == f16 || element == bf16;
}

Expr like(Expr model, Scalar scalar) {
  return model.builder->constant(scalar, model.type().lanes);
}

/// Saturates, and makes a NaN zero.
Expr float_to_integer(Expr value, ElementType element) {
  const ElementType source = value.type().element;
  const Expr least = like(value, lowest(element).converted(source));
  const Expr most = like(value, highest(element).converted(source));
  const Expr inside = convert(select((value > least) & (value < most), value, 0), element);
  return select(value >= most, like(value, highest(element)),
                select(value <= least, like(value, lowest(element)), inside));
}

/// Rounds to odd, after which a narrower float is rounded as if from the exact value.
Expr on_the_way_to_narrow(Expr value) {
  const ElementType source = value.type().element;
  const Expr nearest = convert(value, f32);
  if (source == f32 || size_of(source) < 4) {
    return nearest;
  }
  const Expr back = is_float(source) ? convert(nearest, source) : float_to_integer(nearest, source);
  const Expr is_beyond = select(value < 0, back<value, back> value);
  const Expr bits = bit_cast(nearest, u32);
  const Expr truncated = select(is_beyond, bits - 1, bits);
  return bit_cast(select(equal(back, value), bits, truncated | 1), f32);
}

/// The bits of an f32 whose low `count` bits are rounded away, ties to even.
Expr round_bits(Expr bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Expr to_bf16(Expr value) {
  const Expr bits = bit_cast(value, u32);
  const Expr rounded = select(equal(value, value), round_bits(bits, 16), (bits >> 16) | 0x40);
  return bit_cast(convert(rounded, u16), bf16);
}

/// The nearest value that f16 holds, or else infinity: any rounding mode converts that exactly.
Expr nearest_f16_value(Expr value) {
  constexpr int spare_bits = 13;
  const Expr magnitude = absolute(value);
  const Expr normal = bit_cast(round_bits(bit_cast(magnitude, u32), spare_bits) << spare_bits, f32);
  const Expr denormal = round_even(magnitude * 0x1p24) * 0x1p-24;
  const Expr rounded = select(magnitude < 0x1p-14, denormal,
                              select(normal > 65504, like(value, highest(f32)), normal));
  const Expr with_sign = bit_cast(rounded, u32) | (bit_cast(value, u32) & 0x80000000U);
  return select(equal(value, value), bit_cast(with_sign, f32), value);
}

Expr widen(Expr value) {
  return value.type().element == bf16 ? bit_cast(convert(bit_cast(value, u16), u32) << 16, f32)
                                      : convert(value, f32);
}

Expr narrow(Expr value, ElementType element, const Target& target) {
  if (element == bf16) {
    return to_bf16(value);
  }
  // A vector is a product's partial sum, whose last bit is the device's to choose.
  const bool is_native = target.can_round_to_even || value.type().lanes > 1;
  return convert(is_native ? value : nearest_f16_value(value), f16);
}

} // namespace

Expr legal_convert(Expr value, ElementType element, const Target& target) {
  const ElementType source = value.type().element;
  if (source == element) {
    return value;
  }
  if (source == boolean) {
    return select(value, like(value, Scalar::from_integer(element, 1)), like(value, {element, 0}));
  }
  if (is_narrow_float(source)) {
    return legal_convert(widen(value), element, target);
  }
  if (element == boolean) {
    return not_equal(value, 0);
  }
  if (is_narrow_float(element)) {
    return narrow(on_the_way_to_narrow(value), element, target);
  }
  return is_float(source) && !is_float(element) ? float_to_integer(value, element)
                                                : convert(value, element);
}

} // namespace sennit::vulkan
