// Matches the pattern on vectors, and builds what selects as two shuffles, two products and a
// blend.
#include "backend/cpu/jit/upper_products.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace sennit::cpu {
namespace {

using llvm::Value;

constexpr unsigned word_bits = 32;

Value* by_even_and_odd_lanes(llvm::IRBuilder<>& ir, Value* a, Value* b, int lanes) {
  llvm::Type* const pairs = llvm::FixedVectorType::get(ir.getInt64Ty(), lanes / 2);
  const auto multiply_even = [&](Value* x, Value* y) {
    const auto extend = [&](Value* words) {
      return ir.CreateAShr(ir.CreateShl(ir.CreateBitCast(words, pairs), word_bits), word_bits);
    };
    Value* const first = extend(x);
    return ir.CreateBitCast(ir.CreateMul(first, extend(y)), a->getType());
  };
  llvm::SmallVector<int> odd;
  llvm::SmallVector<int> upper_halves;
  for (int lane = 0; lane < lanes; ++lane) {
    odd.push_back(lane | 1);
    upper_halves.push_back((lane | 1) + lane % 2 * lanes);
  }
  Value* const even_products = multiply_even(a, b);
  Value* const odd_a = ir.CreateShuffleVector(a, odd);
  Value* const odd_products = multiply_even(odd_a, ir.CreateShuffleVector(b, odd));
  return ir.CreateShuffleVector(even_products, odd_products, upper_halves);
}

void split(llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  const auto* const type = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  Value* a = nullptr;
  Value* b = nullptr;
  const auto product = m_Mul(m_SExt(m_Value(a)), m_SExt(m_Value(b)));
  if (type != nullptr && type->isIntOrIntVectorTy(word_bits) && type->getNumElements() % 2 == 0 &&
      match(&instruction, m_Trunc(m_AShr(product, m_SpecificInt(word_bits)))) &&
      a->getType() == type && b->getType() == type) {
    llvm::IRBuilder<> ir(&instruction);
    instruction.replaceAllUsesWith(by_even_and_odd_lanes(ir, a, b, type->getNumElements()));
  }
}

} // namespace

void split_upper_products(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      split(instruction);
    }
  }
}

} // namespace sennit::cpu
