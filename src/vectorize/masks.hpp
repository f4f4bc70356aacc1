// Which lanes pass through each block and along each edge of a region.
#pragma once

#include "kernel/bindings.hpp"
#include "kernel/control_flow.hpp"

#include <map>

namespace sennit::vectorize {

/// A set of lanes. Its negation is put off, as a select can swap its sides for free.
struct Mask {
  /// None stands for all lanes.
  kernel::Expr condition;
  bool negated = false;

  /// As booleans, or none for all lanes.
  kernel::Expr lanes() const { return negated ? ~condition : condition; }
};

Mask intersection(Mask a, Mask b);
Mask union_of(Mask a, Mask b);

/// Emits masks when they are first asked for, which must be after the branches that they depend
/// on have been passed. Each is relative to a `root` that dominates it: it is right for the lanes
/// that reach that block, and has no part of the conditions before it.
class Masks {
public:
  Masks(const kernel::Region& region, const kernel::Bindings& bindings)
      : region_(region), bindings_(bindings), flow_(region) {}

  const kernel::ControlFlow& flow() const { return flow_; }
  Mask block_mask(kernel::BlockId root, kernel::BlockId block);
  Mask edge_mask(kernel::BlockId root, kernel::BlockId source, kernel::BlockId target);

private:
  const kernel::Region& region_;
  const kernel::Bindings& bindings_;
  kernel::ControlFlow flow_;
  /// By the arguments of the functions above.
  std::map<std::array<kernel::BlockId, 2>, Mask> block_masks_;
  std::map<std::array<kernel::BlockId, 3>, Mask> edge_masks_;
};

} // namespace sennit::vectorize
