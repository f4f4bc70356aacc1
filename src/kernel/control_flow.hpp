// The edges between the blocks of a region, and who dominates whom.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// A list of blocks for each block.
using Adjacency = std::vector<std::vector<BlockId>>;

/// Dominators in a graph whose edges all lead to higher numbers, and whose root is node 0.
class DominatorTree {
public:
  explicit DominatorTree(const Adjacency& predecessors);

  /// The root is its own parent.
  BlockId parent(BlockId node) const { return parents_[node]; }
  /// In constant time. A node dominates itself.
  bool dominates(BlockId a, BlockId b) const {
    return positions_[a] <= positions_[b] && positions_[b] < positions_[a] + sizes_[a];
  }

private:
  std::vector<BlockId> parents_;
  /// A subtree takes `sizes_[root]` consecutive positions, from that of its root on.
  std::vector<uint32_t> positions_;
  std::vector<uint32_t> sizes_;
};

/// Needs a region whose blocks end in terminators that lead forwards.
class ControlFlow {
public:
  explicit ControlFlow(const Region& region);

  /// In rising order, and each once.
  const std::vector<BlockId>& predecessors(BlockId block) const { return predecessors_[block]; }
  BlockId immediate_dominator(BlockId block) const { return dominators_.parent(block); }
  /// Whether every path from the entry to `b` passes `a`.
  bool dominates(BlockId a, BlockId b) const { return dominators_.dominates(a, b); }
  /// Whether every path from `b` to the yield passes `a`.
  bool post_dominates(BlockId a, BlockId b) const {
    return post_dominators_.dominates(last_ - a, last_ - b);
  }

private:
  BlockId last_;
  Adjacency predecessors_;
  DominatorTree dominators_;
  /// Of the reversed graph, whose blocks are numbered from the last.
  DominatorTree post_dominators_;
};

} // namespace sennit::kernel
