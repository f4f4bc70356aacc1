// Runs all the rounds of a narrow loop in one kernel, so that a round costs neither a launch nor a
// visit to the host. A recurrent layer of open length is such a loop.
//
//   loop(n, h, xs) body=(i, h, x -> tanh(x + h x w))   becomes   shader(h, xs, w)
//
// The body may have maps, products with a matrix that never changes, and slices of whole gates.
// Each row of the states is a workgroup, with an invocation for each column.
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> fuse_rounds(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
