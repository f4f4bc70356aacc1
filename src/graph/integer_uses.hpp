// Finds the float operators whose results count only as integers.
//
// Importers multiply integers in f32 where that holds their sums exactly, so a lower precision must
// leave those products alone.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// By node: whether its operator's result becomes an integer before anything else uses it, be that
/// in its epilogue or in the maps that read it.
std::vector<bool> find_integer_uses(const Graph& graph);

} // namespace sennit::graph
