// Pools a large window along its rows, and then along its columns.
//
//   pool(x) 9x9   becomes   pool(pool(x) 9x1) 1x9
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> separate_pools(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
