#include "vulkan/generate/scalars.hpp"

#include "base/error.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

using kernel::Op;
using enum spv::Op;

/// The instruction for an operation, by the kind of its operands.
struct Native {
  Op op;
  spv::Op floating;
  spv::Op signed_integer;
  spv::Op unsigned_integer;
  spv::Op boolean = OpNop;

  spv::Op on(ElementType element) const {
    if (element == ElementType::boolean) {
      return boolean;
    }
    if (is_float(element)) {
      return floating;
    }
    return is_signed(element) ? signed_integer : unsigned_integer;
  }
};

constexpr auto natives = std::to_array<Native>({
    {Op::add, OpFAdd, OpIAdd, OpIAdd},
    {Op::subtract, OpFSub, OpISub, OpISub},
    {Op::multiply, OpFMul, OpIMul, OpIMul},
    {Op::divide, OpFDiv, OpSDiv, OpUDiv},
    {Op::negate, OpFNegate, OpSNegate, OpSNegate},
    {Op::bit_and, OpNop, OpBitwiseAnd, OpBitwiseAnd, OpLogicalAnd},
    {Op::bit_or, OpNop, OpBitwiseOr, OpBitwiseOr, OpLogicalOr},
    {Op::bit_xor, OpNop, OpBitwiseXor, OpBitwiseXor, OpLogicalNotEqual},
    {Op::bit_not, OpNop, OpNot, OpNot, OpLogicalNot},
    {Op::shift_left, OpNop, OpShiftLeftLogical, OpShiftLeftLogical},
    {Op::shift_right, OpNop, OpShiftRightArithmetic, OpShiftRightLogical},
    {Op::equal, OpFOrdEqual, OpIEqual, OpIEqual, OpLogicalEqual},
    {Op::not_equal, OpFUnordNotEqual, OpINotEqual, OpINotEqual, OpLogicalNotEqual},
    {Op::less, OpFOrdLessThan, OpSLessThan, OpULessThan},
    {Op::less_equal, OpFOrdLessThanEqual, OpSLessThanEqual, OpULessThanEqual},
    {Op::select, OpSelect, OpSelect, OpSelect, OpSelect},
});

std::optional<GLSLstd450> library_function(Op op, ElementType element) {
  switch (op) {
  case Op::multiply_add:
    return GLSLstd450Fma;
  case Op::absolute:
    return is_float(element) ? GLSLstd450FAbs : GLSLstd450SAbs;
  case Op::square_root:
    return GLSLstd450Sqrt;
  case Op::floor:
    return GLSLstd450Floor;
  case Op::ceiling:
    return GLSLstd450Ceil;
  case Op::round_even:
    return GLSLstd450RoundEven;
  default:
    return std::nullopt;
  }
}

Word width_of(ElementType element) {
  return word(8 * size_of(element));
}

std::optional<spv::Capability> capability_for(ElementType element) {
  switch (width_of(element)) {
  case 8:
    return spv::Capability::Int8;
  case 16:
    return spv::Capability::Int16;
  case 64:
    return is_float(element) ? spv::Capability::Float64 : spv::Capability::Int64;
  default:
    return std::nullopt;
  }
}

} // namespace

Id ScalarWriter::type(ElementType element) {
  if (element == ElementType::boolean) {
    return writer_.type(OpTypeBool);
  }
  if (!contains(kernel::Domain::numbers, element)) {
    fail_unsupported("the type ", element, " is not supported on Vulkan");
  }
  if (const std::optional<spv::Capability> capability = capability_for(element)) {
    writer_.require(*capability);
  }
  return is_float(element) ? writer_.type(OpTypeFloat, {width_of(element)})
                           : writer_.type(OpTypeInt, {width_of(element), word(is_signed(element))});
}

Id ScalarWriter::constant(Scalar scalar) {
  if (scalar.type == ElementType::boolean) {
    return writer_.constant(scalar.bits != 0 ? OpConstantTrue : OpConstantFalse, type(scalar.type));
  }
  // A narrow signed literal must be sign-extended to a word.
  const uint64_t bits =
      is_signed(scalar.type) ? static_cast<uint64_t>(scalar.to_integer()) : scalar.bits;
  Words literal{word(bits)};
  if (width_of(scalar.type) == 64) {
    literal.push_back(word(bits >> 32));
  }
  return writer_.constant(OpConstant, type(scalar.type), literal);
}

Id ScalarWriter::constant(ElementType element, int64_t number) {
  return constant(Scalar::from_integer(element, number));
}

Id ScalarWriter::apply(Op op, ElementType element, const Words& operands) {
  const Id a = operands.front();
  const Id b = operands.back();
  switch (op) {
  case Op::minimum:
    return select(element, apply_native(Op::less, element, {a, b}), a, b);
  case Op::maximum:
    return select(element, apply_native(Op::less, element, {b, a}), a, b);
  case Op::divide:
    return is_float(element) ? apply_native(op, element, operands) : divide_integers(element, a, b);
  case Op::remainder:
    return integer_remainder(element, a, b);
  case Op::shift_left:
  case Op::shift_right: {
    const Id count =
        apply_native(Op::bit_and, element, {b, constant(element, width_of(element) - 1)});
    return apply_native(op, element, {a, count});
  }
  case Op::absolute:
    return is_float(element) || is_signed(element) ? apply_native(op, element, operands) : a;
  default:
    return apply_native(op, element, operands);
  }
}

Id ScalarWriter::apply_native(Op op, ElementType element, const Words& operands) {
  const kernel::OpDescription& description = describe(op);
  const bool compares = description.op_class == kernel::OpClass::comparison;
  const Id result_type = type(compares ? ElementType::boolean : element);
  Id result = 0;
  if (const std::optional<GLSLstd450> function = library_function(op, element)) {
    result = writer_.call(*function, result_type, operands);
  } else {
    const auto* native = std::ranges::find(natives, op, &Native::op);
    ensure(native != natives.end(), "SPIR-V has no instruction for ", description.name);
    result = writer_.compute(native->on(element), result_type, operands);
  }
  if (description.op_class == kernel::OpClass::arithmetic && is_float(element)) {
    // A driver would otherwise be free to reassociate, which undoes exp's rounding by addition.
    writer_.decorate(result, spv::Decoration::NoContraction);
  }
  return result;
}

Id ScalarWriter::select(ElementType element, Id condition, Id if_true, Id if_false) {
  return apply_native(Op::select, element, {condition, if_true, if_false});
}

/// Dividing by 0 or by -1, which may trap, gives the same as multiplying by it.
Id ScalarWriter::divide_integers(ElementType element, Id dividend, Id divisor) {
  Id special = apply_native(Op::equal, element, {divisor, constant(element, 0)});
  if (is_signed(element)) {
    const Id negates = apply_native(Op::equal, element, {divisor, constant(element, -1)});
    special = apply_native(Op::bit_or, ElementType::boolean, {special, negates});
  }
  const Id safe_divisor = select(element, special, constant(element, 1), divisor);
  const Id quotient = apply_native(Op::divide, element, {dividend, safe_divisor});
  return select(element, special, apply_native(Op::multiply, element, {dividend, divisor}),
                quotient);
}

/// Vulkan leaves OpSRem undefined for negative operands.
Id ScalarWriter::integer_remainder(ElementType element, Id dividend, Id divisor) {
  const Id quotient = divide_integers(element, dividend, divisor);
  const Id multiple = apply_native(Op::multiply, element, {quotient, divisor});
  const Id rest = apply_native(Op::subtract, element, {dividend, multiple});
  const Id zero = constant(element, 0);
  return select(element, apply_native(Op::equal, element, {divisor, zero}), zero, rest);
}

Id ScalarWriter::convert(Id value, ElementType source, ElementType target) {
  if (source == target) {
    return value;
  }
  if (source == ElementType::boolean) {
    const Id one = constant(target, 1);
    return select(target, value, one, constant(target, 0));
  }
  if (target == ElementType::boolean) {
    return apply_native(Op::not_equal, source, {value, constant(source, 0)});
  }
  if (is_float(source)) {
    return is_float(target) ? writer_.compute(OpFConvert, type(target), {value})
                            : float_to_integer(value, source, target);
  }
  if (is_float(target)) {
    return writer_.compute(is_signed(source) ? OpConvertSToF : OpConvertUToF, type(target),
                           {value});
  }
  return resize_integer(value, source, target);
}

/// Saturates, and makes a NaN zero.
Id ScalarWriter::float_to_integer(Id value, ElementType source, ElementType target) {
  const Id floor = constant(lowest(target).converted(source));
  const Id ceiling = constant(highest(target).converted(source));
  const Id too_low = apply_native(Op::less_equal, source, {value, floor});
  const Id too_high = apply_native(Op::less_equal, source, {ceiling, value});
  const Id above_floor = apply_native(Op::less, source, {floor, value});
  const Id below_ceiling = apply_native(Op::less, source, {value, ceiling});
  const Id fits = apply_native(Op::bit_and, ElementType::boolean, {above_floor, below_ceiling});
  const Id safe_value = select(source, fits, value, constant(source, 0));
  Id result = writer_.compute(is_signed(target) ? OpConvertFToS : OpConvertFToU, type(target),
                              {safe_value});
  result = select(target, too_low, constant(lowest(target)), result);
  return select(target, too_high, constant(highest(target)), result);
}

Id ScalarWriter::resize_integer(Id value, ElementType source, ElementType target) {
  if (size_of(source) == size_of(target)) {
    return writer_.compute(OpBitcast, type(target), {value});
  }
  const Id target_type = type(target);
  if (is_signed(source)) {
    return writer_.compute(OpSConvert, target_type, {value});
  }
  // OpUConvert can only result in an unsigned type.
  const Id unsigned_type = writer_.type(OpTypeInt, {width_of(target), 0});
  const Id resized = writer_.compute(OpUConvert, unsigned_type, {value});
  return is_signed(target) ? writer_.compute(OpBitcast, target_type, {resized}) : resized;
}

} // namespace sennit::vulkan
