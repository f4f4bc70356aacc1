// Gives compressed weights to a back end that has no kernel for them, as f32.
//
//   compressed_product(rows, codes, scales)   becomes   matrix_product(rows, weights)
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> expand_weights(const graph::Graph& graph, graph::Folder& folder);

/// Rounds the inputs of compressed products by steps of their own, and keeps the weights.
std::optional<graph::Graph> expand_rounding(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
