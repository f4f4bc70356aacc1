#include "backend/cpu/jit/tie_sums.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

namespace sennit::cpu {
namespace {

/// What must be in registers just after this instruction. Nothing unless it adds to a tile's sum.
llvm::SmallVector<llvm::Value*> values_to_tie(llvm::Instruction& sum) {
  using namespace llvm::PatternMatch;
  const auto factor = m_OneUse(m_FAdd(m_Value(), m_Value()));
  if (match(&sum, m_Intrinsic<llvm::Intrinsic::fma>(factor, factor, m_Value())) &&
      llvm::isa<llvm::PHINode>(sum.getOperand(2))) {
    return {sum.getOperand(0), sum.getOperand(1), &sum};
  }
  if (match(&sum, m_Add(m_Value(), m_Intrinsic<llvm::Intrinsic::x86_avx2_pmadd_wd>()))) {
    return {&sum};
  }
  return {};
}

} // namespace

void tie_sums(llvm::Function& function, unsigned vector_bits) {
  for (llvm::Instruction& sum : llvm::instructions(function)) {
    const llvm::SmallVector<llvm::Value*> values = values_to_tie(sum);
    if (values.empty() || sum.getType()->getPrimitiveSizeInBits() != vector_bits) {
      continue;
    }
    llvm::IRBuilder<> ir(sum.getNextNode());
    const llvm::SmallVector<llvm::Type*> types(values.size(), sum.getType());
    ir.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(ir.getVoidTy(), types, false), "",
                                       values.size() == 1 ? "v" : "v,v,v", true),
                  values);
  }
}

} // namespace sennit::cpu
