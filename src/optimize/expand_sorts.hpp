// Gives a partial sort to a back end that has no kernel for it, as the passes of a merge sort.
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> expand_sorts(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
