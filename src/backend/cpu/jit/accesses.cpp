#include "backend/cpu/jit/accesses.hpp"

#include "backend/cpu/jit/operations.hpp"
#include "kernel/operations.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace sennit::cpu {
namespace {

using kernel::Op;
using llvm::BasicBlock;
using llvm::Value;
namespace pattern = llvm::PatternMatch;

/// Weights are read where they lie in the model's file, at any address.
constexpr llvm::Align unaligned;

llvm::AtomicRMWInst::BinOp atomic_operation(kernel::Atomic kind, ElementType element) {
  using Update = llvm::AtomicRMWInst;
  const Update::BinOp minimum = is_signed(element) ? Update::Min : Update::UMin;
  const Update::BinOp maximum = is_signed(element) ? Update::Max : Update::UMax;
  const std::array operations{Update::Xchg, Update::Add, minimum,    maximum,
                              Update::And,  Update::Or,  Update::Xor};
  return operations.at(static_cast<size_t>(kind));
}

/// The places of the lanes of a gather or a scatter.
struct Places {
  Value* base;
  /// Of 32 or 64 bits.
  Value* indices;
  bool is_signed;

  Value* of_lane(llvm::IRBuilder<>& ir, llvm::Type* element, Value* lane) const {
    Value* index = ir.CreateExtractElement(indices, lane);
    return ir.CreateGEP(element, base, ir.CreateIntCast(index, ir.getInt64Ty(), is_signed));
  }
};

Value* load_lanes(llvm::IRBuilder<>& ir, llvm::Type* element, const Places& places) {
  auto* type =
      llvm::cast<llvm::FixedVectorType>(places.indices->getType()->getWithNewType(element));
  Value* result = llvm::PoisonValue::get(type);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    Value* address = places.of_lane(ir, element, ir.getInt32(lane));
    result =
        ir.CreateInsertElement(result, ir.CreateAlignedLoad(element, address, unaligned), lane);
  }
  return result;
}

class AccessEmitter {
public:
  AccessEmitter(llvm::IRBuilder<>& builder, const Target& target, Addresses& addresses,
                const kernel::Function& function, const kernel::Instruction& instruction,
                llvm::ArrayRef<Value*> operands)
      : ir_(builder), target_(target), addresses_(addresses), instruction_(instruction),
        operands_(operands), stored_(function.type_of(instruction.operands[0]).element),
        index_type_(function.type_of(instruction.operands[1])),
        // Booleans take a byte in memory.
        element_(llvm_type(ir_.getContext(),
                           {stored_ == ElementType::boolean ? ElementType::u8 : stored_})),
        mask_(mask_of(instruction) ? operands.back() : nullptr) {}

  Value* read(int lanes) {
    llvm::Type* type = lanes == 1 ? element_ : llvm::FixedVectorType::get(element_, lanes);
    Value* loaded = index_type_.lanes > 1 ? gather(type) : load(type);
    return stored_ == ElementType::boolean ? ir_.CreateIsNotNull(loaded) : loaded;
  }

  void write() {
    Value* value = ir_.CreateZExt(operands_[2], operands_[2]->getType()->getWithNewType(element_));
    if (index_type_.lanes > 1) {
      scatter(value);
      return;
    }
    prevent_truncating_masked_store(value);
    if (mask_ != nullptr) {
      ir_.CreateMaskedStore(as_vector(value), address(), unaligned, as_vector(mask_));
    } else {
      ir_.CreateAlignedStore(value, address(), unaligned);
    }
  }

  void prefetch() {
    Value* locality = ir_.getInt32(4 - instruction_.immediates[0]);
    Value* data_cache = ir_.getInt32(1);
    ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                        {address(), ir_.getInt32(0), locality, data_cache});
  }

  Value* update() {
    const Places lanes = places();
    Value* zeros = llvm::Constant::getNullValue(as_vector(operands_[2])->getType());
    Value* results = for_active_lanes(zeros, [&](Value* lane, Value* so_far) {
      const auto operand = [&](size_t i) {
        return ir_.CreateExtractElement(as_vector(operands_[i]), lane);
      };
      constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
      Value* place = lanes.of_lane(ir_, element_, lane);
      Value* first = operand(2);
      Value* old = nullptr;
      if (instruction_.op == Op::atomic) {
        const auto kind = static_cast<kernel::Atomic>(instruction_.immediates[0]);
        old = ir_.CreateAtomicRMW(atomic_operation(kind, stored_), place, first, {}, relaxed);
      } else {
        old = ir_.CreateExtractValue(
            ir_.CreateAtomicCmpXchg(place, first, operand(3), {}, relaxed, relaxed), 0);
      }
      return ir_.CreateInsertElement(so_far, old, lane);
    });
    return index_type_.lanes == 1 ? ir_.CreateExtractElement(results, uint64_t{0}) : results;
  }

private:
  /// LLVM masks vectors only.
  Value* as_vector(Value* value) {
    return value->getType()->isVectorTy() ? value : ir_.CreateVectorSplat(1, value);
  }

  /// LLVM 22 merges a truncation into an AVX-512 masked store, and forgets the truncation if it
  /// then finds the mask to be one constant lane: it stores the whole wide element. It also makes
  /// masked stores out of selects. A second use of the value keeps the truncation apart, at no
  /// cost.
  void prevent_truncating_masked_store(Value* value) {
    const bool may_be_masked = mask_ != nullptr || llvm::isa<llvm::SelectInst>(value);
    if (may_be_masked && target_.has("avx512f") && value->getType()->isVectorTy() &&
        size_of(stored_) < 8 && stored_ != ElementType::f32) {
      ir_.CreateIntrinsic(llvm::Intrinsic::fake_use, {}, {value});
    }
  }

  Value* address() {
    return addresses_.emit(
        element_, operands_[0],
        ir_.CreateIntCast(operands_[1], ir_.getInt64Ty(), is_signed(index_type_.element)));
  }

  /// Where a load goes that is off.
  Value* zero_element() {
    llvm::Module& module = *ir_.GetInsertBlock()->getModule();
    return module.getOrInsertGlobal("zero", ir_.getInt64Ty(), [&] {
      return new llvm::GlobalVariable(module, ir_.getInt64Ty(), true,
                                      llvm::GlobalValue::PrivateLinkage, ir_.getInt64(0), "zero");
    });
  }

  Value* load(llvm::Type* type) {
    if (mask_ != nullptr && type->isVectorTy()) {
      return ir_.CreateMaskedLoad(type, address(), unaligned, mask_,
                                  llvm::Constant::getNullValue(type));
    }
    Value* place = address();
    place = mask_ == nullptr ? place : ir_.CreateSelect(mask_, place, zero_element());
    return ir_.CreateAlignedLoad(type, place, unaligned);
  }

  /// What all lanes add goes into the base, and indices that were widened stay narrow.
  Places places() {
    Places result{operands_[0], as_vector(operands_[1]), is_signed(index_type_.element)};
    Value* a = nullptr;
    Value* b = nullptr;
    while (result.indices->getType()->isIntOrIntVectorTy(64) &&
           match(result.indices, pattern::m_Add(pattern::m_Value(a), pattern::m_Value(b)))) {
      if (llvm::getSplatValue(b) == nullptr) {
        std::swap(a, b);
      }
      if (llvm::getSplatValue(b) == nullptr) {
        break;
      }
      result.base = addresses_.emit(element_, result.base, llvm::getSplatValue(b));
      result.indices = a;
    }
    if (result.indices->getType()->isIntOrIntVectorTy(64) &&
        match(result.indices, pattern::m_ZExtOrSExt(pattern::m_Value(a)))) {
      result = {result.base, a, llvm::isa<llvm::SExtInst>(result.indices)};
    }
    if (llvm::Type* type = result.indices->getType(); type->getScalarSizeInBits() < 32) {
      result.indices =
          ir_.CreateIntCast(result.indices, type->getWithNewBitWidth(32), result.is_signed);
      result.is_signed = true;
    }
    return result;
  }

  /// The hardware takes 32-bit indices as signed, so unsigned ones are moved into that range.
  Value* pointers(Places lanes) {
    if (!lanes.is_signed && lanes.indices->getType()->isIntOrIntVectorTy(32)) {
      constexpr uint64_t bias = uint64_t{1} << 31U;
      lanes.base = ir_.CreateConstGEP1_64(element_, lanes.base, bias);
      lanes.indices = ir_.CreateXor(lanes.indices, bias);
    }
    return ir_.CreateGEP(element_, lanes.base, lanes.indices);
  }

  bool has_variable_mask() const { return mask_ != nullptr && !llvm::isa<llvm::Constant>(mask_); }

  Value* mask_bits() {
    llvm::Type* bits = ir_.getIntNTy(index_type_.lanes);
    Value* mask =
        mask_ == nullptr ? llvm::Constant::getAllOnesValue(bits) : ir_.CreateBitCast(mask_, bits);
    return ir_.CreateZExt(mask, ir_.getIntNTy(std::max(index_type_.lanes, 32)));
  }

  Value* lowest_bit(Value* bits) {
    return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, ir_.getFalse());
  }

  Value* gather(llvm::Type* type) {
    Value* zeros = llvm::Constant::getNullValue(type);
    Places lanes = places();
    // Without a mask, AVX2's instruction is no faster than single loads, and on some CPUs far
    // slower.
    const bool in_hardware =
        size_of(stored_) >= 4 &&
        (target_.has("avx512f") || (target_.has("avx2") && has_variable_mask()));
    if (in_hardware) {
      return ir_.CreateMaskedGather(type, pointers(lanes), unaligned, mask_, zeros);
    }
    if (mask_ == nullptr) {
      return load_lanes(ir_, element_, lanes);
    }
    // Lanes that are off read what the first one that is on reads.
    Value* bits = mask_bits();
    Value* is_empty = ir_.CreateIsNull(bits);
    Value* first = ir_.CreateExtractElement(lanes.indices, lowest_bit(bits));
    Value* spare =
        ir_.CreateSelect(is_empty, llvm::Constant::getNullValue(first->getType()), first);
    lanes.base = ir_.CreateSelect(is_empty, zero_element(), lanes.base);
    lanes.indices =
        ir_.CreateSelect(mask_, lanes.indices, ir_.CreateVectorSplat(index_type_.lanes, spare));
    return ir_.CreateSelect(mask_, load_lanes(ir_, element_, lanes), zeros);
  }

  void scatter(Value* value) {
    const Places lanes = places();
    if (!has_variable_mask() || (target_.has("avx512f") && size_of(stored_) >= 4)) {
      ir_.CreateMaskedScatter(value, pointers(lanes), unaligned, mask_);
      return;
    }
    for_active_lanes(ir_.getFalse(), [&](Value* lane, Value* unused) {
      Value* place = lanes.of_lane(ir_, element_, lane);
      ir_.CreateAlignedStore(ir_.CreateExtractElement(value, lane), place, unaligned);
      return unused;
    });
  }

  /// A loop over the set bits of the mask, which carries one value.
  Value* for_active_lanes(Value* initial, llvm::function_ref<Value*(Value*, Value*)> body) {
    Value* all_bits = mask_bits();
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* loop = BasicBlock::Create(ir_.getContext(), "", before->getParent());
    BasicBlock* after = BasicBlock::Create(ir_.getContext(), "", before->getParent());
    addresses_.note_block(after);
    ir_.CreateCondBr(ir_.CreateIsNull(all_bits), after, loop);

    ir_.SetInsertPoint(loop);
    llvm::PHINode* bits = ir_.CreatePHI(all_bits->getType(), 2);
    llvm::PHINode* carried = ir_.CreatePHI(initial->getType(), 2);
    Value* next = body(lowest_bit(bits), carried);
    Value* rest =
        ir_.CreateAnd(bits, ir_.CreateSub(bits, llvm::ConstantInt::get(bits->getType(), 1)));
    ir_.CreateCondBr(ir_.CreateIsNull(rest), after, loop);
    bits->addIncoming(all_bits, before);
    bits->addIncoming(rest, loop);

    ir_.SetInsertPoint(after);
    llvm::PHINode* result = ir_.CreatePHI(initial->getType(), 2);
    for (llvm::PHINode* phi : {carried, result}) {
      phi->addIncoming(initial, before);
      phi->addIncoming(next, loop);
    }
    return result;
  }

  llvm::IRBuilder<>& ir_;
  const Target& target_;
  Addresses& addresses_;
  const kernel::Instruction& instruction_;
  llvm::ArrayRef<Value*> operands_;
  ElementType stored_;
  kernel::Type index_type_;
  llvm::Type* element_;
  /// May be null.
  Value* mask_;
};

} // namespace

Value* emit_access(llvm::IRBuilder<>& builder, const Target& target, Addresses& addresses,
                   const kernel::Function& function, const kernel::Instruction& instruction,
                   llvm::ArrayRef<Value*> operands) {
  AccessEmitter emitter(builder, target, addresses, function, instruction, operands);
  switch (describe(instruction.op).op_class) {
  case kernel::OpClass::read:
    return emitter.read(function.type_of(instruction.results[0]).lanes);
  case kernel::OpClass::update:
    return emitter.update();
  default:
    instruction.op == Op::prefetch ? emitter.prefetch() : emitter.write();
    return nullptr;
  }
}

Value* gather_by_lanes(llvm::IRBuilder<>& builder, llvm::Type* element, Value* buffer,
                       Value* indices) {
  return load_lanes(builder, element, {buffer, indices, false});
}

} // namespace sennit::cpu
