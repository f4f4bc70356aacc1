#include "vectorize/masks.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

Term Masks::term_of(Value value) {
  const Definition& definition = definitions_[value];
  if (definition.is_flag && definition.is(Op::constant)) {
    return definition.instruction->immediates[0] != 0 ? always : never;
  }
  if (definition.is_flag && definition.is(Op::bit_not)) {
    return ~term_of(definition.instruction->operands[0]);
  }
  if (definition.is(Op::phi) && definition.region == &region_) {
    const std::optional<Term> blend = terms_.blend_of(value);
    if (blend && terms_[*blend].kind <= TermKind::value) {
      return *blend;
    }
  }
  return terms_.value(value);
}

const Definition* Masks::definition_of(Term term) const {
  const Node node = terms_[term];
  const bool is_here =
      node.kind == TermKind::value && definitions_[node.value()].region == &region_;
  return is_here ? &definitions_[node.value()] : nullptr;
}

Term Masks::arriving(Term phi, BlockId source) {
  const Instruction& instruction = *definition_of(phi)->instruction;
  const auto position = std::ranges::find(instruction.blocks, source) - instruction.blocks.begin();
  return term_of(instruction.operands[position]).negated_if(phi.negated);
}

Term Masks::condition(BlockId source, BlockId target) {
  const Instruction& exit = terminator(source);
  if (exit.op == Op::jump) {
    return always;
  }
  const Term operand = term_of(exit.operands[0]);
  const bool is_first = target == exit.blocks[0];
  if (exit.op == Op::branch) {
    return operand.negated_if(!is_first);
  }
  // The default's edge is taken unless a case leads elsewhere.
  Term matches = never;
  for (size_t i = 0; i < exit.immediates.size(); ++i) {
    if ((exit.blocks[i + 1] == target) != is_first) {
      matches = terms_.either(matches, terms_.match(operand, exit.immediates[i]));
    }
  }
  return matches.negated_if(is_first);
}

Term Masks::block_mask(BlockId root, BlockId block) {
  while (block != root && flow_.post_dominates(block, flow_.immediate_dominator(block))) {
    block = flow_.immediate_dominator(block);
  }
  if (block == root) {
    return always;
  }
  if (const auto cached = block_masks_.find({root, block}); cached != block_masks_.end()) {
    return cached->second;
  }
  Term mask = never;
  for (const BlockId source : flow_.predecessors(block)) {
    mask = terms_.either(mask, edge_mask(root, source, block));
  }
  return block_masks_[{root, block}] = mask;
}

Term Masks::edge_mask(BlockId root, BlockId source, BlockId target) {
  const Term mask = block_mask(root, source);
  return terms_.both(mask, condition(source, target));
}

} // namespace sennit::vectorize
