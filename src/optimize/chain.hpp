// Chains of reshapes and transposes, which keep every element, so that maps can move across them.
#pragma once

#include "optimize/rewrite.hpp"

namespace sennit::optimize {

struct Chain {
  /// From the last applied to the first.
  graph::NodeIds views;
  /// The tensor beneath them.
  graph::NodeId base = 0;
};

/// `nodes` is a graph, or a builder.
template <typename Nodes>
Chain chain_under(const Nodes& nodes, graph::NodeId id) {
  Chain chain{{}, id};
  for (; nodes[chain.base].template is<graph::Reshape, graph::Transpose>();
       chain.base = nodes[chain.base].operands[0]) {
    chain.views.push_back(chain.base);
  }
  return chain;
}

/// Whether the views and their base each have a single reader.
bool is_private(const Readers& readers, const Chain& chain);

/// Takes a tensor from the shape of the last view to that of the base.
graph::NodeId undo(graph::Builder& builder, const Chain& chain, graph::NodeId id);
/// Applies the views to another tensor of the base's shape.
graph::NodeId redo(graph::Builder& builder, const Chain& chain, graph::NodeId id);

} // namespace sennit::optimize
