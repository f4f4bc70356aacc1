#include "vectorize/masks.hpp"

namespace sennit::vectorize {

using namespace kernel;

Mask intersection(Mask a, Mask b) {
  if (!a.condition || !b.condition) {
    return a.condition ? a : b;
  }
  if (a.negated && b.negated) {
    return {a.condition | b.condition, true};
  }
  const Expr first = a.lanes();
  return {first & b.lanes()};
}

Mask union_of(Mask a, Mask b) {
  if (!a.condition || !b.condition) {
    return {};
  }
  const Mask neither = intersection({a.condition, !a.negated}, {b.condition, !b.negated});
  return {neither.condition, !neither.negated};
}

Mask Masks::block_mask(BlockId root, BlockId block) {
  // The lanes that reach a dominator all meet again in a block that post-dominates it.
  while (block != root && flow_.post_dominates(block, flow_.immediate_dominator(block))) {
    block = flow_.immediate_dominator(block);
  }
  if (block == root) {
    return {};
  }
  if (const auto cached = block_masks_.find({root, block}); cached != block_masks_.end()) {
    return cached->second;
  }
  const std::span<const BlockId> sources = flow_.predecessors(block);
  Mask mask = edge_mask(root, sources.front(), block);
  for (const BlockId source : sources.subspan(1)) {
    mask = union_of(mask, edge_mask(root, source, block));
  }
  return block_masks_[{root, block}] = mask;
}

Mask Masks::edge_mask(BlockId root, BlockId source, BlockId target) {
  if (const auto cached = edge_masks_.find({root, source, target}); cached != edge_masks_.end()) {
    return cached->second;
  }
  const Instruction& terminator = region_.blocks[source].terminator();
  Mask mask = block_mask(root, source);
  if (terminator.op == Op::branch) {
    mask = intersection(mask, {bindings_[terminator.operands[0]], target == terminator.blocks[1]});
  }
  if (terminator.op == Op::switch_) {
    // The default's edge is taken unless a case leads elsewhere.
    const bool is_default = target == terminator.blocks[0];
    const Expr selector = bindings_[terminator.operands[0]];
    Expr matches = selector.builder->as(condition_type, 0);
    for (size_t i = 0; i < terminator.immediates.size(); ++i) {
      if ((terminator.blocks[i + 1] == target) != is_default) {
        matches = matches | equal(selector, terminator.immediates[i]);
      }
    }
    mask = intersection(mask, {splat(matches, selector.type().lanes), is_default});
  }
  return edge_masks_[{root, source, target}] = mask;
}

} // namespace sennit::vectorize
