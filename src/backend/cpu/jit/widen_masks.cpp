#include "backend/cpu/jit/widen_masks.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace sennit::cpu {
namespace {

using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

/// How far back a mask is followed, since a shader can chain any number of operations.
constexpr int longest_chain = 256;

bool is_mask(const Value& value) {
  return value.getType()->isVectorTy() && value.getType()->isIntOrIntVectorTy(1);
}

/// The width of the first comparison that the mask comes from, or else that of a float.
llvm::Type* wide_type(const Value* mask) {
  const Value* origin = mask;
  for (int step = 0; step < longest_chain && llvm::isa<llvm::BinaryOperator>(origin); ++step) {
    origin = llvm::cast<llvm::BinaryOperator>(origin)->getOperand(0);
  }
  const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(origin);
  const unsigned bits =
      comparison == nullptr ? 32 : comparison->getOperand(0)->getType()->getScalarSizeInBits();
  return mask->getType()->getWithNewBitWidth(std::clamp(bits, 8U, 32U));
}

class Widening {
public:
  Widening(llvm::LLVMContext& context, unsigned register_bits)
      : ir_(context), register_bits_(register_bits) {}

  void replace_phis(llvm::ArrayRef<PHINode*> phis) {
    llvm::SmallVector<PHINode*> replacements;
    for (PHINode* phi : phis) {
      ir_.SetInsertPoint(phi);
      PHINode* replacement = replacements.emplace_back(ir_.CreatePHI(wide_type(phi), 2));
      ir_.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
      Value* mask = ir_.CreateIsNeg(replacement);
      phi->replaceAllUsesWith(mask);
      wide_[mask] = replacement;
    }
    for (const auto [phi, replacement] : llvm::zip(phis, replacements)) {
      for (const auto [value, source] : llvm::zip(phi->incoming_values(), phi->blocks())) {
        Value* incoming = wide(value);
        ir_.SetInsertPoint(source->getTerminator());
        replacement->addIncoming(ir_.CreateSExtOrTrunc(incoming, replacement->getType()), source);
      }
      phi->eraseFromParent();
    }
  }

  void replace_uses(Instruction* mask) {
    const bool everywhere = is_split_logic(mask);
    for (llvm::Use& use : llvm::make_early_inc_range(mask->uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (everywhere || user->getParent() != mask->getParent()) {
        Value* lanes = wide(mask);
        ir_.SetInsertPoint(user);
        use.set(ir_.CreateIsNeg(lanes));
        wide_[use.get()] = lanes;
      }
    }
  }

private:
  /// Whether it combines masks that take several registers each.
  bool is_split_logic(const Instruction* mask) const {
    return (mask->isBitwiseLogicOp() || llvm::isa<llvm::SelectInst>(mask)) &&
           wide_type(mask)->getPrimitiveSizeInBits() > register_bits_;
  }

  Value* wide(Value* mask, int depth = 0) {
    if (!wide_.contains(mask)) {
      auto* instruction = llvm::dyn_cast<Instruction>(mask);
      Value* result = instruction == nullptr ? ir_.CreateSExt(mask, wide_type(mask))
                                             : widen(instruction, depth);
      wide_[mask] = result;
    }
    return wide_[mask];
  }

  Value* widen(Instruction* mask, int depth) {
    llvm::Type* type = wide_type(mask);
    llvm::SmallVector<Value*> parts;
    if (depth < longest_chain && is_split_logic(mask)) {
      for (Value* operand : mask->operands()) {
        parts.push_back(wide(operand, depth + 1));
      }
    }
    ir_.SetInsertPoint(mask->getNextNode());
    if (Value* scalar = llvm::getSplatValue(mask)) {
      return ir_.CreateVectorSplat(llvm::cast<llvm::VectorType>(type)->getElementCount(),
                                   ir_.CreateSExt(scalar, type->getScalarType()));
    }
    if (parts.empty()) {
      return ir_.CreateSExt(mask, type);
    }
    for (Value*& part : parts) {
      part = ir_.CreateSExtOrTrunc(part, type);
    }
    if (const auto* logic = llvm::dyn_cast<llvm::BinaryOperator>(mask)) {
      return ir_.CreateBinOp(logic->getOpcode(), parts[0], parts[1]);
    }
    return ir_.CreateSelect(ir_.CreateIsNeg(parts[0]), parts[1], parts[2]);
  }

  llvm::IRBuilder<> ir_;
  unsigned register_bits_;
  llvm::DenseMap<Value*, Value*> wide_;
};

} // namespace

void widen_masks(llvm::Function& function, unsigned register_bits) {
  llvm::SmallVector<PHINode*> phis;
  llvm::SmallVector<Instruction*> others;
  for (Instruction& instruction : llvm::instructions(function)) {
    // LLVM repeats a comparison in each block that uses it.
    if (!is_mask(instruction) || llvm::isa<llvm::CmpInst>(instruction)) {
      continue;
    }
    auto* phi = llvm::dyn_cast<PHINode>(&instruction);
    phi != nullptr ? phis.push_back(phi) : others.push_back(&instruction);
  }
  Widening widening(function.getContext(), register_bits);
  widening.replace_phis(phis);
  for (Instruction* mask : others) {
    widening.replace_uses(mask);
  }
}

} // namespace sennit::cpu
