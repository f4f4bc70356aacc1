// Tells whether the plain evaluator would be through a graph sooner than the compiler.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// Rough, and from the shapes alone. Infinite for a graph that needs more than `evaluate` has.
double estimate_evaluation_ms(const Graph& graph);

} // namespace sennit::graph
