// Checks the invariants of the graph IR.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// Throws an internal error that names the first node that breaks an invariant.
void verify(const Graph& graph);

} // namespace sennit::graph
