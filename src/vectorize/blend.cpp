#include "vectorize/blend.hpp"

namespace sennit::vectorize {

using namespace kernel;

Expr blend(Masks& masks, BlockId block, const Instruction& phi, const Exprs& incoming) {
  const BlockId root = masks.flow().immediate_dominator(block);
  // No lane takes two edges, so one value needs no mask: it is what the others leave over.
  const Expr rest = incoming.back();
  Expr result = rest;
  for (size_t i = 0; i < incoming.size(); ++i) {
    if (incoming[i].value != rest.value) {
      const Mask mask = masks.edge_mask(root, phi.blocks[i], block);
      result = mask.negated ? select(mask.condition, result, incoming[i])
                            : select(mask.condition, incoming[i], result);
    }
  }
  return result;
}

} // namespace sennit::vectorize
