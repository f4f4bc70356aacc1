#include "backend/cpu/jit/tie_sums.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace sennit::cpu {

void tie_sums(llvm::Function& function, unsigned vector_bits) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& sum : llvm::instructions(function)) {
    const auto factor = m_OneUse(m_FAdd(m_Value(), m_Value()));
    if (!match(&sum, m_Intrinsic<llvm::Intrinsic::fma>(factor, factor, m_Value())) ||
        !llvm::isa<llvm::PHINode>(sum.getOperand(2)) ||
        sum.getType()->getPrimitiveSizeInBits() != vector_bits) {
      continue;
    }
    llvm::IRBuilder<> ir(sum.getNextNode());
    llvm::Type* type = sum.getType();
    auto* signature = llvm::FunctionType::get(ir.getVoidTy(), {type, type, type}, false);
    ir.CreateCall(llvm::InlineAsm::get(signature, "", "v,v,v", true),
                  {sum.getOperand(0), sum.getOperand(1), &sum});
  }
}

} // namespace sennit::cpu
