// Runs a sum pool ahead of the pointwise convolution before it, which then sees fewer pixels.
//
//   pool(convolution(x, w) + bias)   becomes   convolution(pool(x), w) + taps * bias
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> pool_first(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
