// Applies a map of a concat to each of its operands instead, if it can fuse with all of them.
//
//   sigmoid(concat(convolution(...), convolution(...)))   becomes   concat(sigmoid(...),
//   sigmoid(...))
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

graph::Graph split_maps(const graph::Graph& graph, graph::FoldCache* cache);

} // namespace sennit::optimize
