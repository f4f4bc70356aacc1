#include "backend/cpu/jit/order_loads.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PatternMatch.h>

namespace sennit::cpu {
namespace {

bool is_multiply_add(const llvm::Value* value) {
  return match(value, llvm::PatternMatch::m_Intrinsic<llvm::Intrinsic::fma>());
}

} // namespace

void order_loads(llvm::Function& function, int registers) {
  for (llvm::BasicBlock& block : function) {
    if (llvm::count_if(llvm::make_pointer_range(block), is_multiply_add) <= registers) {
      continue;
    }
    for (llvm::Instruction& instruction : block) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load != nullptr && load->getType()->isVectorTy() && load->hasNUsesOrMore(2) &&
          llvm::all_of(load->users(), is_multiply_add)) {
        load->setVolatile(true);
      }
    }
  }
}

} // namespace sennit::cpu
