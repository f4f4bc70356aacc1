// The graph IR's text form. Parsing what was printed gives the same graph, except that large
// constants are printed without their elements and cannot be read back.
#pragma once

#include "graph/graph.hpp"

#include <string_view>

namespace sennit::graph {

std::string print(const Graph& graph);
/// Throws an invalid-input error that names the line.
Graph parse(std::string_view source);

} // namespace sennit::graph
