// Checks the invariants of the graph IR.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// Throws an internal error that names the first node that breaks an invariant.
void verify(const Graph& graph);

/// Checks one node against those before it, and blames the input: for graphs read from text.
void check_node(const Graph& graph, NodeId id);

} // namespace sennit::graph
