#include "backend/vulkan/emit/denormals.hpp"

#include "kernel/operations.hpp"

namespace sennit::vulkan {
namespace {

using namespace kernel;
using enum ElementType;

constexpr uint32_t sign_bit = 0x80000000U;
constexpr int fraction_bits = 23;
constexpr double scale = 0x1p48;
/// The least denormal, scaled.
constexpr double scaled_unit = 0x1p-149 * scale;

Expr magnitude_bits(Expr x) {
  return bit_cast(x, u32) & ~sign_bit;
}

Expr with_sign_of(Expr x, Expr magnitude) {
  return bit_cast(bit_cast(magnitude, u32) | (bit_cast(x, u32) & sign_bit), f32);
}

Expr is_denormal(Expr x) {
  return magnitude_bits(x) - 1 < (1U << fraction_bits) - 1;
}

/// Below 2^-63. Larger numbers have normal products, and absorb a denormal in a sum.
Expr is_tiny(Expr x) {
  return magnitude_bits(x) < (64U << fraction_bits);
}

Expr scaled_up_if(Expr condition, Expr x) {
  const Expr of_denormal = with_sign_of(x, convert(magnitude_bits(x), f32) * scaled_unit);
  return select(condition, select(is_denormal(x), of_denormal, x * scale), x);
}

Expr scaled_down_if(Expr condition, Expr x) {
  const Expr units = round_even(absolute(x) * (1 / scaled_unit));
  const Expr is_small = units < 0x1p23;
  const Expr denormal = with_sign_of(x, convert(select(is_small, units, 0), u32));
  return select(condition, select(is_small, denormal, x * (1 / scale)), x);
}

} // namespace

Expr with_gradual_underflow(Op op, const Exprs& operands, const NativeOperation& native) {
  const Expr a = operands[0];
  const Expr b = operands[std::min<size_t>(1, operands.size() - 1)];
  const Expr are_tiny = is_tiny(a) & is_tiny(b);
  const auto emulated = [&](Op other, const Exprs& values) {
    return with_gradual_underflow(other, values, native);
  };
  const auto on_scaled = [&] {
    return native(op, {scaled_up_if(are_tiny, a), scaled_up_if(are_tiny, b)});
  };
  switch (op) {
  case Op::add:
  case Op::subtract:
    return scaled_down_if(are_tiny, on_scaled());
  case Op::multiply:
    return scaled_down_if(
        is_tiny(a) | is_tiny(b),
        native(op, {scaled_up_if(is_tiny(a), a), scaled_up_if(is_tiny(b) & ~is_tiny(a), b)}));
  case Op::divide: {
    const Expr may_underflow = (absolute(a) < 4) & ~is_tiny(b);
    return scaled_down_if(may_underflow, native(op, {scaled_up_if(may_underflow | is_tiny(b), a),
                                                     scaled_up_if(is_tiny(b), b)}));
  }
  case Op::multiply_add: {
    const Expr plain = native(op, operands);
    return select(is_tiny(plain) | is_denormal(a) | is_denormal(b),
                  emulated(Op::add, {emulated(Op::multiply, {a, b}), operands[2]}), plain);
  }
  case Op::square_root: {
    const Expr root = native(op, {scaled_up_if(are_tiny, a)});
    return select(are_tiny, root * 0x1p-24, root);
  }
  case Op::floor:
  case Op::ceiling:
    return native(op, {scaled_up_if(are_tiny, a)});
  case Op::minimum:
    return select(emulated(Op::less, {a, b}), a, b);
  case Op::maximum:
    return select(emulated(Op::less, {b, a}), a, b);
  case Op::negate:
    return bit_cast(bit_cast(a, u32) ^ sign_bit, f32);
  case Op::absolute:
    return bit_cast(magnitude_bits(a), f32);
  default:
    return describe(op).op_class == OpClass::comparison ? on_scaled() : Expr{};
  }
}

} // namespace sennit::vulkan
