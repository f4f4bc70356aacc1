// Applies a map of a concat to each of its operands instead, if it can fuse with all of them.
//
//   f(concat(pool(a), pool(b)))   becomes   concat(f(pool(a)), f(pool(b)))
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> split_maps(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
