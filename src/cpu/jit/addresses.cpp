#include "cpu/jit/addresses.hpp"

#include <llvm/IR/PatternMatch.h>

#include <algorithm>

namespace sennit::cpu {

using llvm::Value;

int Addresses::depth_of(Value* value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) {
    return 0;
  }
  if (const auto known = value_depths_.find(value); known != value_depths_.end()) {
    return known->second;
  }
  int depth = 0;
  if (llvm::isa<llvm::PHINode>(instruction) || instruction->mayReadFromMemory()) {
    depth = block_depths_.lookup(instruction->getParent());
  } else {
    for (Value* operand : instruction->operands()) {
      depth = std::max(depth, depth_of(operand));
    }
  }
  value_depths_[value] = depth;
  return depth;
}

void Addresses::split(Term term, llvm::SmallVectorImpl<Term>& terms) {
  namespace pattern = llvm::PatternMatch;
  const auto part = [&](Value* value, std::int64_t scale, Value* stride) {
    split({value, scale, stride, 0}, terms);
  };
  Value* a = nullptr;
  Value* b = nullptr;
  // Small factors only, so that their products cannot overflow.
  const auto is_small = [](Value* value) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
    return constant != nullptr && constant->getValue().isSignedIntN(31);
  };
  // Sums may share their parts, so that a short program has exponentially many terms.
  constexpr size_t most_terms = 64;
  const bool is_sum = match(term.value, pattern::m_Add(pattern::m_Value(a), pattern::m_Value(b)));
  if (is_sum && terms.size() < most_terms) {
    part(a, term.scale, term.stride);
    part(b, term.scale, term.stride);
    return;
  }
  if (match(term.value, pattern::m_Mul(pattern::m_Value(a), pattern::m_Value(b)))) {
    if (is_small(b) && llvm::isInt<31>(term.scale)) {
      part(a, term.scale * llvm::cast<llvm::ConstantInt>(b)->getSExtValue(), term.stride);
      return;
    }
    if (term.stride == nullptr && depth_of(b) == 0) {
      part(a, term.scale, b);
      return;
    }
  }
  term.depth = depth_of(term.value);
  terms.push_back(term);
}

Value* Addresses::emit(llvm::Type* element, Value* buffer, Value* index) {
  llvm::SmallVector<Term> terms;
  split({index, 1, nullptr, 0}, terms);
  std::ranges::stable_sort(terms, {}, &Term::depth);

  Value* address = buffer;
  Value* displacement = ir_.getInt64(0);
  for (const Term& term : terms) {
    Value* offset =
        term.scale == 1 ? term.value : ir_.CreateMul(term.value, ir_.getInt64(term.scale));
    offset = term.stride == nullptr ? offset : ir_.CreateMul(offset, term.stride);
    if (llvm::isa<llvm::Constant>(offset)) {
      displacement = ir_.CreateAdd(displacement, offset);
    } else {
      address = ir_.CreateGEP(element, address, offset);
    }
  }
  return ir_.CreateGEP(element, address, displacement);
}

} // namespace sennit::cpu
