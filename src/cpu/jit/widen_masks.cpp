#include "cpu/jit/widen_masks.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace sennit::cpu {
namespace {

using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

bool is_mask(const Value& value) {
  return value.getType()->isVectorTy() && value.getType()->isIntOrIntVectorTy(1);
}

/// The width of the first comparison that the mask comes from, or else that of a float.
llvm::Type* wide_type(const Value* mask) {
  const Value* origin = mask;
  while (const auto* logic = llvm::dyn_cast<llvm::BinaryOperator>(origin)) {
    origin = logic->getOperand(0);
  }
  const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(origin);
  const unsigned bits =
      comparison == nullptr ? 32 : comparison->getOperand(0)->getType()->getScalarSizeInBits();
  return mask->getType()->getWithNewBitWidth(std::clamp(bits, 8U, 32U));
}

class Widening {
public:
  explicit Widening(llvm::LLVMContext& context) : ir_(context) {}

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
        replacement->addIncoming(ir_.CreateSExt(incoming, replacement->getType()), source);
      }
      phi->eraseFromParent();
    }
  }

  void replace_distant_uses(Instruction* mask) {
    for (llvm::Use& use : llvm::make_early_inc_range(mask->uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (user->getParent() != mask->getParent()) {
        Value* lanes = wide(mask);
        ir_.SetInsertPoint(user);
        use.set(ir_.CreateIsNeg(lanes));
      }
    }
  }

private:
  Value* wide(Value* mask) {
    Value*& result = wide_[mask];
    if (result == nullptr) {
      if (auto* instruction = llvm::dyn_cast<Instruction>(mask)) {
        ir_.SetInsertPoint(instruction->getNextNode());
      }
      result = ir_.CreateSExt(mask, wide_type(mask));
    }
    return result;
  }

  llvm::IRBuilder<> ir_;
  llvm::DenseMap<Value*, Value*> wide_;
};

} // namespace

void widen_masks(llvm::Function& function) {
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
  Widening widening(function.getContext());
  widening.replace_phis(phis);
  for (Instruction* mask : others) {
    widening.replace_distant_uses(mask);
  }
}

} // namespace sennit::cpu
