#include "backend/cpu/jit/addresses.hpp"

#include <llvm/IR/PatternMatch.h>

#include <algorithm>

namespace sennit::cpu {

using llvm::Value;

/// Without recursion, as a shader can chain any number of operations.
int Addresses::depth_of(Value* value) {
  const auto is_known = [&](Value* each) {
    return !llvm::isa<llvm::Instruction>(each) || value_depths_.contains(each);
  };
  for (llvm::SmallVector<Value*> pending{value}; !pending.empty();) {
    if (is_known(pending.back())) {
      pending.pop_back();
      continue;
    }
    auto* instruction = llvm::cast<llvm::Instruction>(pending.back());
    if (llvm::isa<llvm::PHINode>(instruction) || instruction->mayReadFromMemory()) {
      value_depths_[instruction] = block_depths_.lookup(instruction->getParent());
      continue;
    }
    int depth = 0;
    for (Value* operand : instruction->operands()) {
      if (!is_known(operand)) {
        pending.push_back(operand);
      }
      depth = std::max(depth, value_depths_.lookup(operand));
    }
    if (pending.back() == instruction) {
      value_depths_[instruction] = depth;
    }
  }
  return value_depths_.lookup(value);
}

void Addresses::split(Term term, int levels, llvm::SmallVectorImpl<Term>& terms) {
  namespace pattern = llvm::PatternMatch;
  const auto part = [&](Value* value, std::int64_t scale, Value* stride) {
    split({value, scale, stride, 0}, levels - 1, terms);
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
  if (levels > 0 && is_sum && terms.size() < most_terms) {
    part(a, term.scale, term.stride);
    part(b, term.scale, term.stride);
    return;
  }
  if (levels > 0 && match(term.value, pattern::m_Mul(pattern::m_Value(a), pattern::m_Value(b)))) {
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
  constexpr int most_levels = 256;
  llvm::SmallVector<Term> terms;
  split({index, 1, nullptr, 0}, most_levels, terms);
  std::ranges::stable_sort(terms, {}, &Term::depth);

  Value* address = buffer;
  Value* distance = nullptr;
  Value* displacement = ir_.getInt64(0);
  for (const Term& term : terms) {
    Value* offset =
        term.scale == 1 ? term.value : ir_.CreateMul(term.value, ir_.getInt64(term.scale));
    offset = term.stride == nullptr ? offset : ir_.CreateMul(offset, term.stride);
    if (llvm::isa<llvm::Constant>(offset)) {
      displacement = ir_.CreateAdd(displacement, offset);
    } else if (llvm::isa<llvm::Constant>(term.value)) {
      distance = distance == nullptr ? offset : ir_.CreateAdd(distance, offset);
    } else {
      address = ir_.CreateGEP(element, address, offset);
    }
  }
  address = distance == nullptr ? address : ir_.CreateGEP(element, address, distance);
  return ir_.CreateGEP(element, address, displacement);
}

} // namespace sennit::cpu
