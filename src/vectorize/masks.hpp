// Which lanes pass through each block and along each edge of a region.
//
// An edge's mask is its block's mask and the condition of its branch. A block that post-dominates
// its immediate dominator has that dominator's mask, and any other the union of its edges.
#pragma once

#include "kernel/control_flow.hpp"
#include "vectorize/definitions.hpp"
#include "vectorize/terms.hpp"

namespace sennit::vectorize {

using kernel::BlockId;

class Masks {
public:
  Masks(const kernel::Region& region, const Definitions& definitions, Terms& terms)
      : region_(region), definitions_(definitions), terms_(terms), flow_(region) {}

  Terms& terms() { return terms_; }
  const kernel::ControlFlow& flow() const { return flow_; }
  const kernel::Instruction& terminator(BlockId block) const {
    return region_.blocks[block].terminator();
  }

  /// Sees through negations, boolean constants and phis that have turned out to have one value.
  Term term_of(kernel::Value value);
  /// Null unless the term is a value that this region defines.
  const Definition* definition_of(Term term) const;
  /// What `phi`, which is such a value, is for lanes that come from `source`.
  Term arriving(Term phi, BlockId source);

  /// Whether a lane that is in `source` goes to `target`. Cases with one target are one edge.
  Term condition(BlockId source, BlockId target);
  /// These two are relative to a `root` that dominates them: they are right for the lanes that
  /// reach that block, and have no part of the conditions before it.
  Term block_mask(BlockId root, BlockId block);
  Term edge_mask(BlockId root, BlockId source, BlockId target);

private:
  const kernel::Region& region_;
  const Definitions& definitions_;
  Terms& terms_;
  kernel::ControlFlow flow_;
  std::map<std::pair<BlockId, BlockId>, Term> block_masks_;
};

} // namespace sennit::vectorize
