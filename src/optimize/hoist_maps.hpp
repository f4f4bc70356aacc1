// Moves maps above reshapes and transposes, next to the operator that they can fuse with.
//
//   add(reshape(product(x, w)), y)   becomes   reshape(add(product(x, w), reshape(y)))
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> hoist_maps(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
