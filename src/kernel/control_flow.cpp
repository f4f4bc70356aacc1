#include "kernel/control_flow.hpp"

namespace sennit::kernel {
namespace {

Adjacency predecessors_of(const Region& region) {
  Adjacency predecessors(region.blocks.size());
  for (BlockId block = 0; block < region.blocks.size(); ++block) {
    for (const BlockId target : region.blocks[block].terminator().blocks) {
      if (predecessors[target].empty() || predecessors[target].back() != block) {
        predecessors[target].push_back(block);
      }
    }
  }
  return predecessors;
}

Adjacency reversed(const Adjacency& predecessors) {
  const auto last = static_cast<BlockId>(predecessors.size() - 1);
  Adjacency result(predecessors.size());
  for (BlockId block = 0; block <= last; ++block) {
    for (const BlockId source : predecessors[block]) {
      result[last - source].push_back(last - block);
    }
  }
  return result;
}

BlockId common_ancestor(const std::vector<BlockId>& parents, BlockId a, BlockId b) {
  while (a != b) {
    BlockId& later = a > b ? a : b;
    later = parents[later];
  }
  return a;
}

} // namespace

DominatorTree::DominatorTree(const Adjacency& predecessors)
    : parents_(predecessors.size()), positions_(predecessors.size()),
      sizes_(predecessors.size(), 1) {
  const auto count = static_cast<BlockId>(predecessors.size());
  for (BlockId node = 1; node < count; ++node) {
    BlockId parent = predecessors[node].empty() ? 0 : predecessors[node].front();
    for (const BlockId source : predecessors[node]) {
      parent = common_ancestor(parents_, parent, source);
    }
    parents_[node] = parent;
  }
  for (BlockId node = count - 1; node > 0; --node) {
    sizes_[parents_[node]] += sizes_[node];
  }
  std::vector<uint32_t> taken(count, 1);
  for (BlockId node = 1; node < count; ++node) {
    const BlockId parent = parents_[node];
    positions_[node] = positions_[parent] + taken[parent];
    taken[parent] += sizes_[node];
  }
}

ControlFlow::ControlFlow(const Region& region)
    : last_(static_cast<BlockId>(region.blocks.size() - 1)), predecessors_(predecessors_of(region)),
      dominators_(predecessors_), post_dominators_(reversed(predecessors_)) {}

} // namespace sennit::kernel
