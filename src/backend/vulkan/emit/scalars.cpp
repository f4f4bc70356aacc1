#include "backend/vulkan/emit/scalars.hpp"

#include "backend/vulkan/emit/word_pairs.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

using kernel::Op;
using spv::Capability;
using enum spv::Op;
using enum ElementType;

/// The instruction for an operation, by the kind of its operands.
template <typename Code>
struct Native {
  Op op;
  Code floating;
  Code signed_integer;
  Code unsigned_integer;
  Code logical{};
};

constexpr auto instructions = std::to_array<Native<spv::Op>>({
    {Op::add, OpFAdd, OpIAdd, OpIAdd},
    {Op::subtract, OpFSub, OpISub, OpISub},
    {Op::multiply, OpFMul, OpIMul, OpIMul},
    {Op::divide, OpFDiv, OpSDiv, OpUDiv},
    {Op::remainder, OpNop, OpNop, OpUMod},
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

constexpr auto library_functions = std::to_array<Native<GLSLstd450>>({
    {Op::minimum, GLSLstd450Bad, GLSLstd450SMin, GLSLstd450UMin},
    {Op::maximum, GLSLstd450Bad, GLSLstd450SMax, GLSLstd450UMax},
    {Op::absolute, GLSLstd450FAbs, GLSLstd450SAbs},
    {Op::multiply_add, GLSLstd450Fma},
    {Op::square_root, GLSLstd450Sqrt},
    {Op::floor, GLSLstd450Floor},
    {Op::ceiling, GLSLstd450Ceil},
    {Op::round_even, GLSLstd450RoundEven},
});

constexpr auto subgroup_instructions = std::to_array<Native<spv::Op>>({
    {Op::add, OpGroupNonUniformFAdd, OpGroupNonUniformIAdd, OpGroupNonUniformIAdd},
    {Op::minimum, OpGroupNonUniformFMin, OpGroupNonUniformSMin, OpGroupNonUniformUMin},
    {Op::maximum, OpGroupNonUniformFMax, OpGroupNonUniformSMax, OpGroupNonUniformUMax},
});

/// Zero if the table has none.
template <typename Code, size_t Size>
Code look_up(const std::array<Native<Code>, Size>& table, Op op, ElementType element) {
  const auto* native = std::ranges::find(table, op, &Native<Code>::op);
  if (native == table.end()) {
    return {};
  }
  if (is_integer(element)) {
    return is_signed(element) ? native->signed_integer : native->unsigned_integer;
  }
  return is_float(element) ? native->floating : native->logical;
}

} // namespace

Id ScalarWriter::type(ElementType element, size_t lanes) {
  if (lanes > 1) {
    return writer_.type(OpTypeVector, {type(element), lanes});
  }
  if (element == boolean) {
    return writer_.type(OpTypeBool);
  }
  if (is_paired(element)) {
    return type(u32, 2);
  }
  if (is_widened(element)) {
    return type(u32);
  }
  const size_t width = 8 * size_of(element);
  const bool is_native_float = element == f16 || element == f32 || element == f64;
  const Id id =
      is_native_float ? writer_.type(OpTypeFloat, {width}) : writer_.type(OpTypeInt, {width, 0});
  if (width == 8) {
    writer_.require(id, Capability::Int8);
  } else if (width == 16) {
    writer_.require(id, is_native_float ? Capability::Float16 : Capability::Int16);
  } else if (width == 64) {
    writer_.require(id, is_native_float ? Capability::Float64 : Capability::Int64);
  }
  return id;
}

Id ScalarWriter::constant(Scalar scalar) {
  if (scalar.type == boolean) {
    return writer_.constant(scalar.bits != 0 ? OpConstantTrue : OpConstantFalse, type(boolean));
  }
  if (is_paired(scalar.type)) {
    return writer_.constant(
        OpConstantComposite, type(scalar.type),
        {constant({u32, scalar.bits & UINT32_MAX}), constant({u32, scalar.bits >> 32})});
  }
  Fields literal{scalar.bits};
  if (size_of(scalar.type) == 8) {
    literal.emplace_back(scalar.bits >> 32);
  }
  return writer_.constant(OpConstant, type(scalar.type), literal);
}

Id ScalarWriter::apply(Op op, ElementType element, const Ids& operands, size_t lanes) {
  if (is_paired(element) && op != Op::select) {
    return WordPairs(writer_, *this).apply(op, element, operands);
  }
  const kernel::OpDescription& description = describe(op);
  const bool compares = description.op_class == kernel::OpClass::comparison;
  const Id result_type = type(compares ? boolean : element, lanes);
  if (is_widened(element) && op != Op::select) {
    Ids words;
    for (const Id operand : operands) {
      words.push_back(extend(operand, element));
    }
    const Id result = apply(op, is_signed(element) ? i32 : u32, words);
    return compares ? result : low_byte(result);
  }
  const GLSLstd450 function = look_up(library_functions, op, element);
  const spv::Op instruction = look_up(instructions, op, element);
  ensure(function != GLSLstd450Bad || instruction != OpNop, "SPIR-V has no instruction for ",
         description.name, " on ", element);
  const Id result = instruction == OpNop
                        ? writer_.call(function, result_type, operands)
                        : writer_.compute(instruction, result_type, fields(operands));
  if (description.op_class == kernel::OpClass::arithmetic && is_float(element)) {
    // A driver would otherwise be free to reassociate, which undoes exp's rounding by addition.
    writer_.decorate(result, spv::Decoration::NoContraction);
  }
  return result;
}

Id ScalarWriter::extend(Id byte, ElementType element) {
  return is_signed(element)
             ? writer_.compute(OpBitFieldSExtract, type(i32), {byte, word(0), word(8)})
             : byte;
}

Id ScalarWriter::low_byte(Id value) {
  return apply(Op::bit_and, u32, {value, word(UINT8_MAX)});
}

Id ScalarWriter::convert(Id value, ElementType source, ElementType target) {
  if (is_widened(source)) {
    return convert(extend(value, source), i32, target);
  }
  if (is_widened(target)) {
    return low_byte(convert(value, source, i32));
  }
  if (type(source) == type(target)) {
    return value;
  }
  if (is_paired(source) || is_paired(target)) {
    return WordPairs(writer_, *this).convert(value, source, target);
  }
  spv::Op op = OpNop;
  if (is_float(source)) {
    op = is_float(target) ? OpFConvert : is_signed(target) ? OpConvertFToS : OpConvertFToU;
  } else if (is_float(target)) {
    op = is_signed(source) ? OpConvertSToF : OpConvertUToF;
  } else {
    op = is_signed(source) ? OpSConvert : OpUConvert;
  }
  const Id result = writer_.compute(op, type(target), {value});
  if (op == OpFConvert && size_of(target) < size_of(source)) {
    // A driver would otherwise drop the rounding where the result is widened again.
    writer_.decorate(result, spv::Decoration::NoContraction);
  }
  return result;
}

Id ScalarWriter::reduce_subgroup(Op op, ElementType element, Id value) {
  const Id result = writer_.compute(
      look_up(subgroup_instructions, op, element), type(element),
      {word(static_cast<int64_t>(spv::Scope::Subgroup)), spv::GroupOperation::Reduce, value});
  writer_.require(result, Capability::GroupNonUniformArithmetic);
  return result;
}

Id ScalarWriter::ballot(Id condition, Id first, int64_t count) {
  const Id words = writer_.compute(OpGroupNonUniformBallot, type(u32, 4),
                                   {word(static_cast<int64_t>(spv::Scope::Subgroup)), condition});
  writer_.require(words, Capability::GroupNonUniformBallot);
  const Id own = writer_.compute(OpVectorExtractDynamic, type(u32),
                                 {words, apply(Op::shift_right, u32, {first, word(5)})});
  const Id shifted = apply(Op::shift_right, u32, {own, apply(Op::bit_and, u32, {first, word(31)})});
  return apply(Op::bit_and, u32, {shifted, word((int64_t{1} << count) - 1)});
}

Id ScalarWriter::shuffle_subgroup(Id value, Id source) {
  const Id result =
      writer_.compute(OpGroupNonUniformShuffle, type(u32),
                      {word(static_cast<int64_t>(spv::Scope::Subgroup)), value, source});
  writer_.require(result, Capability::GroupNonUniformShuffle);
  return result;
}

Id ScalarWriter::multiply_high(Id a, Id b) {
  const Id halves =
      writer_.compute(OpSMulExtended, writer_.type(OpTypeStruct, {type(i32), type(i32)}), {a, b});
  return writer_.compute(OpCompositeExtract, type(i32), {halves, 1});
}

Id ScalarWriter::dot(Id sum, Id a, Id b, bool is_a_signed) {
  // The mixed instruction takes the signed word first.
  const Id products = writer_.compute(is_a_signed ? OpSDot : OpSUDot, type(i32),
                                      {b, a, spv::PackedVectorFormat::PackedVectorFormat4x8Bit});
  writer_.require(products, Capability::DotProduct);
  writer_.require(products, Capability::DotProductInput4x8BitPacked);
  return apply(Op::add, i32, {sum, products});
}

Id ScalarWriter::join(const Ids& lanes, ElementType element) {
  if (lanes.size() == 1) {
    return lanes[0];
  }
  const auto known = vectors_.find(lanes);
  return known != vectors_.end()
             ? known->second
             : writer_.compute(OpCompositeConstruct, type(element, lanes.size()), fields(lanes));
}

Ids ScalarWriter::split(Id vector, ElementType element, size_t lanes) {
  if (lanes == 1) {
    return {vector};
  }
  Ids result;
  for (size_t lane = 0; lane < lanes; ++lane) {
    result.push_back(writer_.compute(OpCompositeExtract, type(element), {vector, lane}));
  }
  vectors_[result] = vector;
  return result;
}

Id ScalarWriter::cast(Id value, Id source_type, Id target_type) {
  return source_type == target_type ? value : writer_.compute(OpBitcast, target_type, {value});
}

Ids ScalarWriter::pack_bytes(const Ids& bytes, ElementType target) {
  const ElementType integer = size_of(target) == 2 ? u16 : u32;
  const auto size = static_cast<int64_t>(size_of(integer));
  Ids packed;
  for (auto first = bytes.begin(); first != bytes.end(); first += size) {
    Id whole = *first;
    for (int64_t i = 1; i < size; ++i) {
      whole = apply(Op::bit_or, u32, {whole, apply(Op::shift_left, u32, {first[i], word(8 * i)})});
    }
    const auto known = wholes_.find({first, first + size});
    packed.push_back(known != wholes_.end() ? known->second.first : convert(whole, u32, integer));
  }
  return reinterpret(packed, integer, target);
}

Ids ScalarWriter::unpack_bytes(const Ids& lanes, ElementType source) {
  const ElementType integer = size_of(source) == 2 ? u16 : u32;
  Ids bytes;
  for (const Id whole : reinterpret(lanes, source, integer)) {
    Ids own;
    for (int64_t shift = 0; own.size() < size_of(integer); shift += 8) {
      own.push_back(
          low_byte(apply(Op::shift_right, u32, {convert(whole, integer, u32), word(shift)})));
    }
    wholes_[own] = {whole, type(integer)};
    append(bytes, own);
  }
  return bytes;
}

Ids ScalarWriter::reinterpret(const Ids& lanes, ElementType source, ElementType target) {
  if (is_widened(source) != is_widened(target)) {
    return is_widened(source) ? pack_bytes(lanes, target) : unpack_bytes(lanes, source);
  }
  const size_t joined = std::max<size_t>(1, size_of(target) / size_of(source));
  const size_t parts = std::max<size_t>(1, size_of(source) / size_of(target));
  if (std::max(joined, parts) > 4) {
    return reinterpret(reinterpret(lanes, source, u32), u32, target);
  }
  Ids result;
  for (auto first = lanes.begin(); first != lanes.end(); first += joined) {
    const Ids group(first, first + joined);
    const auto known = wholes_.find(group);
    const auto [whole, whole_type] = known != wholes_.end()
                                         ? known->second
                                         : std::pair(join(group, source), type(source, joined));
    const Ids made = split(cast(whole, whole_type, type(target, parts)), target, parts);
    if (parts > 1) {
      wholes_[made] = {whole, whole_type};
    }
    result.insert(result.end(), made.begin(), made.end());
  }
  return result;
}

} // namespace sennit::vulkan
