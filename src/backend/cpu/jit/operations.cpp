#include "backend/cpu/jit/operations.hpp"

#include "backend/cpu/jit/accesses.hpp"
#include "base/error.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

namespace sennit::cpu {
namespace {

using kernel::Op;
using kernel::Type;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

class Emitter {
public:
  Emitter(llvm::IRBuilder<>& builder, const Target& target) : ir_(builder), target_(target) {}

  Value* constant(Type type, uint64_t bits) {
    const unsigned width = type_of(type)->getScalarSizeInBits();
    llvm::Type* integers = type_of(type)->getWithNewType(ir_.getIntNTy(width));
    return ir_.CreateBitCast(llvm::ConstantInt::get(integers, bits), type_of(type));
  }

  Value* lane_index(Type type) {
    llvm::SmallVector<llvm::Constant*> lanes;
    for (int lane = 0; lane < type.lanes; ++lane) {
      lanes.push_back(llvm::ConstantInt::get(type_of(type)->getScalarType(), lane));
    }
    return type.lanes == 1 ? lanes[0] : llvm::ConstantVector::get(lanes);
  }

  Value* float_arithmetic(Op op, llvm::ArrayRef<Value*> in) {
    switch (op) {
    case Op::add:
      return ir_.CreateFAdd(in[0], in[1]);
    case Op::subtract:
      return ir_.CreateFSub(in[0], in[1]);
    case Op::multiply:
      return ir_.CreateFMul(in[0], in[1]);
    case Op::divide:
      return ir_.CreateFDiv(in[0], in[1]);
    case Op::minimum:
      return ir_.CreateSelect(ir_.CreateFCmpOLT(in[0], in[1]), in[0], in[1]);
    case Op::maximum:
      return float_maximum(in[0], in[1]);
    case Op::multiply_add:
    case Op::exact_multiply_add:
      return call(intrinsic::fma, in);
    case Op::negate:
      return ir_.CreateFNeg(in[0]);
    case Op::absolute:
      return call(intrinsic::fabs, in);
    case Op::square_root:
      return call(intrinsic::sqrt, in);
    case Op::floor:
      return call(intrinsic::floor, in);
    case Op::ceiling:
      return call(intrinsic::ceil, in);
    case Op::round_even:
      return call(intrinsic::roundeven, in);
    case Op::equal:
      return ir_.CreateFCmpOEQ(in[0], in[1]);
    case Op::not_equal:
      return ir_.CreateFCmpUNE(in[0], in[1]);
    case Op::less:
      return ir_.CreateFCmpOLT(in[0], in[1]);
    case Op::less_equal:
      return ir_.CreateFCmpOLE(in[0], in[1]);
    default:
      fail_internal("operation ", static_cast<int>(op), " does not take floats");
    }
  }

  Value* integer_arithmetic(Op op, bool is_signed, llvm::ArrayRef<Value*> in) {
    switch (op) {
    case Op::add:
      return ir_.CreateAdd(in[0], in[1]);
    case Op::subtract:
      return ir_.CreateSub(in[0], in[1]);
    case Op::multiply:
      return ir_.CreateMul(in[0], in[1]);
    case Op::divide:
    case Op::remainder:
      return divide(op == Op::divide, is_signed, in[0], in[1]);
    case Op::minimum:
      return call(is_signed ? intrinsic::smin : intrinsic::umin, in);
    case Op::maximum:
      return call(is_signed ? intrinsic::smax : intrinsic::umax, in);
    case Op::bit_and:
      return ir_.CreateAnd(in[0], in[1]);
    case Op::bit_or:
      return ir_.CreateOr(in[0], in[1]);
    case Op::bit_xor:
      return ir_.CreateXor(in[0], in[1]);
    case Op::shift_left:
      return ir_.CreateShl(in[0], shift_count(in[1]));
    case Op::shift_right:
      return is_signed ? ir_.CreateAShr(in[0], shift_count(in[1]))
                       : ir_.CreateLShr(in[0], shift_count(in[1]));
    case Op::negate:
      return ir_.CreateNeg(in[0]);
    case Op::absolute:
      return is_signed ? call(intrinsic::abs, {in[0], ir_.getFalse()}) : in[0];
    case Op::bit_not:
      return ir_.CreateNot(in[0]);
    case Op::equal:
      return ir_.CreateICmpEQ(in[0], in[1]);
    case Op::not_equal:
      return ir_.CreateICmpNE(in[0], in[1]);
    case Op::less:
      return is_signed ? ir_.CreateICmpSLT(in[0], in[1]) : ir_.CreateICmpULT(in[0], in[1]);
    case Op::less_equal:
      return is_signed ? ir_.CreateICmpSLE(in[0], in[1]) : ir_.CreateICmpULE(in[0], in[1]);
    default:
      fail_internal("operation ", static_cast<int>(op), " does not take integers");
    }
  }

  Value* convert(Value* value, Type from, ElementType element) {
    const Type to = from.with_element(element);
    if (from == to) {
      return value;
    }
    if (is_narrow_float(from.element)) {
      return convert(widen(value, from), from.with_element(ElementType::f32), element);
    }
    if (is_narrow_float(element)) {
      return narrow(to_f32_for_narrowing(value, from), to);
    }
    if (element == ElementType::boolean) {
      Value* zero = llvm::Constant::getNullValue(value->getType());
      return is_float(from.element) ? ir_.CreateFCmpUNE(value, zero)
                                    : ir_.CreateICmpNE(value, zero);
    }
    if (is_float(from.element)) {
      return is_float(element) ? ir_.CreateFPCast(value, type_of(to)) : saturate(value, to);
    }
    if (is_float(element)) {
      return is_signed(from.element) ? ir_.CreateSIToFP(value, type_of(to))
                                     : ir_.CreateUIToFP(value, type_of(to));
    }
    if (size_of(from.element) == 4 && size_of(element) == 1 && from.lanes == 16 &&
        target_.lanes == 8) {
      return lowest_bytes(value);
    }
    return ir_.CreateIntCast(value, type_of(to), is_signed(from.element));
  }

  Value* dot(Type a, Type b, llvm::ArrayRef<Value*> in) {
    const std::optional<intrinsic::ID> id = find_dot_instruction(a, b);
    if (!id) {
      return dot_by_lanes(a, b, in);
    }
    llvm::SmallVector<llvm::Type*> overloads;
    if (intrinsic::isOverloaded(*id)) {
      overloads = {in[0]->getType(), in[1]->getType()};
    }
    // The instruction for i16 multiplies only, and LLVM merges the addition where it can.
    const bool adds = a.element != ElementType::i16;
    llvm::SmallVector<Value*> operands;
    for (llvm::Type* type : intrinsic::getType(ir_.getContext(), *id, overloads)->params()) {
      operands.push_back(ir_.CreateBitCast(in[operands.size() + (adds ? 0 : 1)], type));
    }
    if (auto* factors = llvm::dyn_cast<llvm::Constant>(operands.back());
        factors != nullptr && target_.registers <= 16) {
      operands.back() = from_memory(factors);
    }
    Value* result = ir_.CreateIntrinsic(*id, overloads, operands);
    return adds ? result : ir_.CreateAdd(in[0], result);
  }

  Value* saturating_dot(Type bytes, llvm::ArrayRef<Value*> in) {
    const Type result{ElementType::i16, bytes.lanes / 2};
    if (target_.architecture == Architecture::x86_64 && result.lanes == 2 * target_.lanes) {
      return ir_.CreateIntrinsic(target_.lanes == 16 ? intrinsic::x86_avx512_pmaddubs_w_512
                                                     : intrinsic::x86_avx2_pmadd_ub_sw,
                                 {}, in);
    }
    const auto product = [&](int first) {
      const auto lanes = llvm::createStrideMask(first, 2, result.lanes);
      return ir_.CreateMul(ir_.CreateZExt(ir_.CreateShuffleVector(in[0], lanes), type_of(result)),
                           ir_.CreateSExt(ir_.CreateShuffleVector(in[1], lanes), type_of(result)));
    };
    Value* even = product(0);
    return call(intrinsic::sadd_sat, {even, product(1)});
  }

  Value* lookup(Value* index, Type type, const std::vector<int64_t>& entries) {
    const std::vector<std::uint8_t> bytes(entries.begin(), entries.end());
    if (target_.has("avx512f") && type.lanes % target_.lanes == 0) {
      llvm::SmallVector<Value*> parts;
      for (int first = 0; first < type.lanes; first += target_.lanes) {
        parts.push_back(lookup_in_registers(
            ir_.CreateShuffleVector(index, llvm::createSequentialMask(first, target_.lanes, 0)),
            bytes));
      }
      return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(ir_, parts);
    }
    const std::vector<uint32_t> words(bytes.begin(), bytes.end());
    llvm::Constant* contents = llvm::ConstantDataArray::get(ir_.getContext(), words);
    auto* table = new llvm::GlobalVariable(*ir_.GetInsertBlock()->getModule(), contents->getType(),
                                           true, llvm::GlobalValue::PrivateLinkage, contents);
    Value* entry = ir_.CreateAnd(index, 0xff);
    return type.lanes == 1
               ? ir_.CreateLoad(ir_.getInt32Ty(), ir_.CreateGEP(ir_.getInt32Ty(), table, entry))
               : gather_by_lanes(ir_, ir_.getInt32Ty(), table, entry);
  }

  llvm::Type* type_of(Type type) { return llvm_type(ir_.getContext(), type); }

private:
  static bool is_narrow_float(ElementType element) {
    return element == ElementType::f16 || element == ElementType::bf16;
  }

  Value* call(intrinsic::ID id, llvm::ArrayRef<Value*> in) {
    return ir_.CreateIntrinsic(id, {in[0]->getType()}, in);
  }

  /// Of a vector that fills two registers and zero, LLVM would make a comparison and a mask.
  Value* float_maximum(Value* a, Value* b) {
    if (target_.lanes != 8 || a->getType() != type_of({ElementType::f32, 16})) {
      return ir_.CreateSelect(ir_.CreateFCmpOGT(a, b), a, b);
    }
    llvm::SmallVector<Value*> halves;
    for (const int first : {0, 8}) {
      const auto lanes = llvm::createSequentialMask(first, 8, 0);
      halves.push_back(ir_.CreateIntrinsic(
          intrinsic::x86_avx_max_ps_256, {},
          {ir_.CreateShuffleVector(a, lanes), ir_.CreateShuffleVector(b, lanes)}));
    }
    return llvm::concatenateVectors(ir_, halves);
  }

  /// Of two AVX2 vectors of words. LLVM's own truncation takes each half of each apart.
  Value* lowest_bytes(Value* words) {
    const auto gathered = [&](int half) {
      llvm::SmallVector<std::uint8_t> picks(32, 0x80);
      for (int i = 0; i < 8; ++i) {
        picks[i / 4 * 20 + half * 8 + i % 4] = i % 4 * 4;
      }
      llvm::Constant* control = llvm::ConstantDataVector::get(ir_.getContext(), picks);
      Value* part = ir_.CreateShuffleVector(words, llvm::createSequentialMask(8 * half, 8, 0));
      return ir_.CreateIntrinsic(intrinsic::x86_avx2_pshuf_b, {},
                                 {ir_.CreateBitCast(part, control->getType()), control});
    };
    Value* first = gathered(0);
    Value* both = ir_.CreateOr(first, gathered(1));
    Value* lower = ir_.CreateShuffleVector(both, llvm::createSequentialMask(0, 16, 0));
    return ir_.CreateOr(lower,
                        ir_.CreateShuffleVector(both, llvm::createSequentialMask(16, 16, 0)));
  }

  /// As a memory operand. In a full register tile, LLVM would keep the constant and spill a sum.
  Value* from_memory(llvm::Constant* value) {
    llvm::Module& module = *ir_.GetInsertBlock()->getModule();
    const auto found = llvm::find_if(module.globals(), [&](const llvm::GlobalVariable& global) {
      return global.hasInitializer() && global.getInitializer() == value;
    });
    llvm::GlobalVariable* const global =
        found != module.global_end()
            ? &*found
            : new llvm::GlobalVariable(module, value->getType(), true,
                                       llvm::GlobalValue::PrivateLinkage, value);
    return ir_.CreateLoad(value->getType(), global, /*isVolatile=*/true);
  }

  std::optional<intrinsic::ID> find_dot_instruction(Type a, Type b) const {
    const bool is_wide = target_.lanes == 16;
    const bool is_x86 = target_.architecture == Architecture::x86_64;
    if (a.lanes * static_cast<int>(size_of(a.element)) != target_.lanes * 4) {
      return std::nullopt;
    }
    if (a.element == ElementType::bf16 && target_.has_bf16_dot()) {
      return intrinsic::x86_avx512bf16_dpbf16ps_512;
    }
    if (a.element == ElementType::i16 && is_x86) {
      return is_wide ? intrinsic::x86_avx512_pmaddw_d_512 : intrinsic::x86_avx2_pmadd_wd;
    }
    if (b.element != ElementType::i8 || !target_.has_byte_dot() ||
        is_x86 != (a.element == ElementType::u8)) {
      return std::nullopt;
    }
    if (is_x86) {
      return is_wide ? intrinsic::x86_avx512_vpdpbusd_512 : intrinsic::x86_avx512_vpdpbusd_256;
    }
    return intrinsic::aarch64_neon_sdot;
  }

  /// Four registers hold the table. Permutes pick the word, and a shift the byte in it.
  Value* lookup_in_registers(Value* index, const std::vector<std::uint8_t>& bytes) {
    const auto quarter = [&](size_t i) {
      return ir_.CreateBitCast(
          llvm::ConstantDataVector::get(ir_.getContext(), llvm::ArrayRef(bytes).slice(64 * i, 64)),
          index->getType());
    };
    Value* word = ir_.CreateLShr(index, 2);
    const auto half = [&](size_t i) {
      return ir_.CreateIntrinsic(intrinsic::x86_avx512_vpermi2var_d_512, {},
                                 {quarter(2 * i), word, quarter(2 * i + 1)});
    };
    Value* picked =
        ir_.CreateSelect(ir_.CreateIsNull(ir_.CreateAnd(index, 0x80)), half(0), half(1));
    // A rotation takes its count modulo 32 by itself.
    return ir_.CreateAnd(call(intrinsic::fshr, {picked, picked, ir_.CreateShl(index, 3)}), 0xff);
  }

  Value* dot_by_lanes(Type a, Type b, llvm::ArrayRef<Value*> in) {
    const ElementType wide = is_float(a.element) ? ElementType::f32 : ElementType::i32;
    const auto per_word = static_cast<int>(4 / size_of(a.element));
    Value* wide_a = convert(in[1], a, wide);
    Value* wide_b = convert(in[2], b, wide);
    Value* sums = in[0];
    for (int first = per_word; first-- > 0;) {
      const auto pick = [&](Value* factors) {
        Value* picked = ir_.CreateShuffleVector(
            factors, llvm::createStrideMask(first, per_word, a.lanes / per_word));
        return ir_.CreateBitCast(picked, sums->getType());
      };
      sums = is_float(wide) ? call(intrinsic::fma, {pick(wide_a), pick(wide_b), sums})
                            : ir_.CreateAdd(sums, ir_.CreateMul(pick(wide_a), pick(wide_b)));
    }
    return sums;
  }

  Value* shift_count(Value* count) {
    return ir_.CreateAnd(count, count->getType()->getScalarSizeInBits() - 1);
  }

  /// No target divides vectors of integers. A double has enough bits never to round a quotient of
  /// two words up to the next whole number.
  Value* divide_in_doubles(bool is_signed, Value* a, Value* b) {
    llvm::Type* doubles = a->getType()->getWithNewType(ir_.getDoubleTy());
    const auto widen = is_signed ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
    Value* dividend = ir_.CreateCast(widen, a, doubles);
    Value* quotient = ir_.CreateFDiv(dividend, ir_.CreateCast(widen, b, doubles));
    return is_signed ? ir_.CreateFPToSI(quotient, a->getType())
                     : ir_.CreateFPToUI(quotient, a->getType());
  }

  /// The hardware traps on the divisors 0 and -1, so those divide by 1 and mend the result.
  Value* divide(bool wants_quotient, bool is_signed, Value* a, Value* b) {
    llvm::Type* type = b->getType();
    Value* zero = llvm::Constant::getNullValue(type);
    Value* by_zero = ir_.CreateICmpEQ(b, zero);
    Value* by_minus_one =
        is_signed ? ir_.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type)) : by_zero;
    Value* safe =
        ir_.CreateSelect(ir_.CreateOr(by_zero, by_minus_one), llvm::ConstantInt::get(type, 1), b);
    const bool in_doubles =
        type->isVectorTy() && type->getScalarSizeInBits() <= 32 && !llvm::isa<llvm::Constant>(b);
    if (!wants_quotient && !in_doubles) {
      return is_signed ? ir_.CreateSRem(a, safe) : ir_.CreateURem(a, safe);
    }
    Value* quotient = in_doubles  ? divide_in_doubles(is_signed, a, safe)
                      : is_signed ? ir_.CreateSDiv(a, safe)
                                  : ir_.CreateUDiv(a, safe);
    if (!wants_quotient) {
      return ir_.CreateSub(a, ir_.CreateMul(quotient, safe));
    }
    quotient = is_signed ? ir_.CreateSelect(by_minus_one, ir_.CreateNeg(a), quotient) : quotient;
    return ir_.CreateSelect(by_zero, zero, quotient);
  }

  /// LLVM's own saturating conversions go lane by lane on x86.
  Value* saturate(Value* value, Type to) {
    const auto bound = [&](Scalar scalar) {
      return llvm::ConstantFP::get(value->getType(), scalar.to_double());
    };
    const Scalar least = lowest(to.element);
    const Scalar most = highest(to.element);
    if (size_of(to.element) < 4) {
      // The bounds are exact as floats, and the first comparison sends a NaN to the lower one.
      Value* number = is_signed(to.element) ? ir_.CreateSelect(ir_.CreateFCmpORD(value, value),
                                                               value, bound({to.element, 0}))
                                            : value;
      Value* clamped = float_arithmetic(
          Op::minimum, {float_arithmetic(Op::maximum, {number, bound(least)}), bound(most)});
      return ir_.CreateTrunc(ir_.CreateFPToSI(clamped, type_of(to.with_element(ElementType::i32))),
                             type_of(to));
    }
    Value* result = is_signed(to.element) ? ir_.CreateFPToSI(value, type_of(to))
                                          : ir_.CreateFPToUI(value, type_of(to));
    result =
        ir_.CreateSelect(ir_.CreateFCmpOLE(value, bound(least)), constant(to, least.bits), result);
    result =
        ir_.CreateSelect(ir_.CreateFCmpOGE(value, bound(most)), constant(to, most.bits), result);
    return ir_.CreateSelect(ir_.CreateFCmpUNO(value, value), constant(to, 0), result);
  }

  Value* widen(Value* value, Type from) {
    llvm::Type* floats = type_of(from.with_element(ElementType::f32));
    if (from.element == ElementType::f16) {
      return ir_.CreateFPExt(ir_.CreateBitCast(value, floats->getWithNewType(ir_.getHalfTy())),
                             floats);
    }
    Value* words = ir_.CreateZExt(value, type_of(from.with_element(ElementType::u32)));
    return ir_.CreateBitCast(ir_.CreateShl(words, 16), floats);
  }

  /// Rounds to odd, so that rounding once more gives what a single rounding would.
  Value* to_f32_for_narrowing(Value* value, Type from) {
    if (size_of(from.element) < 4 || from.element == ElementType::f32) {
      return convert(value, from, ElementType::f32);
    }
    Value* exact = convert(value, from, ElementType::f64);
    Value* nearest = convert(exact, from.with_element(ElementType::f64), ElementType::f32);
    Value* back = ir_.CreateFPExt(nearest, exact->getType());
    llvm::Type* words = type_of(from.with_element(ElementType::u32));
    Value* overshot = ir_.CreateFCmpOGT(call(intrinsic::fabs, back), call(intrinsic::fabs, exact));
    Value* truncated =
        ir_.CreateSub(ir_.CreateBitCast(nearest, words), ir_.CreateZExt(overshot, words));
    Value* inexact = ir_.CreateZExt(ir_.CreateFCmpONE(back, exact), words);
    return ir_.CreateBitCast(ir_.CreateOr(truncated, inexact), nearest->getType());
  }

  Value* narrow(Value* value, Type to) {
    const bool is_half = to.element == ElementType::f16;
    if (is_half || (target_.has_bf16_dot() && to.lanes % target_.lanes == 0)) {
      llvm::Type* element = is_half ? ir_.getHalfTy() : ir_.getBFloatTy();
      return ir_.CreateBitCast(ir_.CreateFPTrunc(value, value->getType()->getWithNewType(element)),
                               type_of(to));
    }
    const Type words = to.with_element(ElementType::u32);
    Value* bits = ir_.CreateBitCast(value, type_of(words));
    Value* tie_to_even = ir_.CreateAnd(ir_.CreateLShr(bits, 16), 1);
    Value* rounded = ir_.CreateAdd(bits, ir_.CreateAdd(tie_to_even, constant(words, 0x7fff)));
    Value* kept =
        ir_.CreateSelect(ir_.CreateFCmpUNO(value, value), ir_.CreateOr(bits, 0x400000), rounded);
    return ir_.CreateTrunc(ir_.CreateLShr(kept, 16), type_of(to));
  }

  llvm::IRBuilder<>& ir_;
  const Target& target_;
};

/// LLVM makes one permutation of the moves of all lanes.
Value* emit_pick(llvm::IRBuilder<>& builder, Value* vector, Value* lanes) {
  const unsigned available = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  lanes = builder.CreateURem(lanes, llvm::ConstantInt::get(lanes->getType(), available));
  const auto* const several = llvm::dyn_cast<llvm::FixedVectorType>(lanes->getType());
  if (several == nullptr) {
    return builder.CreateExtractElement(vector, lanes);
  }
  Value* result =
      llvm::PoisonValue::get(lanes->getType()->getWithNewType(vector->getType()->getScalarType()));
  for (uint64_t lane = 0; lane < several->getNumElements(); ++lane) {
    Value* picked = builder.CreateExtractElement(vector, builder.CreateExtractElement(lanes, lane));
    result = builder.CreateInsertElement(result, picked, lane);
  }
  return result;
}

} // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type) {
  if (type.is_buffer()) {
    return llvm::PointerType::getUnqual(context);
  }
  llvm::Type* element = nullptr;
  if (type.element == ElementType::f32) {
    element = llvm::Type::getFloatTy(context);
  } else if (type.element == ElementType::f64) {
    element = llvm::Type::getDoubleTy(context);
  } else {
    const bool is_boolean = type.element == ElementType::boolean;
    element = llvm::Type::getIntNTy(context, is_boolean ? 1 : 8 * size_of(type.element));
  }
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
}

Value* emit_operation(llvm::IRBuilder<>& builder, const Target& target,
                      const kernel::Function& function, const kernel::Instruction& instruction,
                      llvm::ArrayRef<Value*> operands) {
  Emitter emitter(builder, target);
  const Type type = function.type_of(instruction.results[0]);
  const auto operand_type = [&](size_t i) { return function.type_of(instruction.operands[i]); };
  const auto as_vector = [&](Value* value) {
    return value->getType()->isVectorTy() ? value : builder.CreateVectorSplat(1, value);
  };
  const auto as_bits = [&](Value* mask) {
    return builder.CreateBitCast(mask, builder.getIntNTy(operand_type(0).lanes));
  };
  const std::vector<int64_t>& immediates = instruction.immediates;
  switch (instruction.op) {
  case Op::constant:
    return emitter.constant(type, immediates[0]);
  case Op::lane_index:
    return emitter.lane_index(type);
  case Op::select:
    return builder.CreateSelect(operands[0], operands[1], operands[2]);
  case Op::convert:
    return emitter.convert(operands[0], operand_type(0), type.element);
  case Op::bit_cast:
    return builder.CreateBitCast(operands[0], emitter.type_of(type));
  case Op::lookup:
    return emitter.lookup(operands[0], type, immediates);
  case Op::splat:
    return type.lanes == 1 ? operands[0] : builder.CreateVectorSplat(type.lanes, operands[0]);
  case Op::shuffle: {
    const llvm::SmallVector<int> lanes(immediates.begin(), immediates.end());
    Value* picked =
        builder.CreateShuffleVector(as_vector(operands[0]), as_vector(operands[1]), lanes);
    return type.lanes == 1 ? builder.CreateExtractElement(picked, uint64_t{0}) : picked;
  }
  case Op::extract:
    return builder.CreateExtractElement(as_vector(operands[0]), immediates[0]);
  case Op::any:
    return builder.CreateIsNotNull(as_bits(operands[0]));
  case Op::first_true: {
    Value* zeros =
        builder.CreateBinaryIntrinsic(intrinsic::cttz, as_bits(operands[0]), builder.getFalse());
    return builder.CreateZExtOrTrunc(zeros, builder.getInt32Ty());
  }
  case Op::true_bits:
    return builder.CreateZExtOrTrunc(as_bits(operands[0]), builder.getInt32Ty());
  case Op::pick:
    return emit_pick(builder, as_vector(operands[0]), operands[1]);
  case Op::saturating_dot:
    return emitter.saturating_dot(operand_type(0), operands);
  case Op::dot:
    return emitter.dot(operand_type(1), operand_type(2), operands);
  default:
    const ElementType element = operand_type(0).element;
    return is_float(element)
               ? emitter.float_arithmetic(instruction.op, operands)
               : emitter.integer_arithmetic(instruction.op, is_signed(element), operands);
  }
}

} // namespace sennit::cpu
