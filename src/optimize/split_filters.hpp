// Divides a filter that is too long for Winograd's method into parts that it serves, as those of
// vocoders are.
//
//   convolution 1x11 (x)   becomes   convolution 1x6 (x) + convolution 1x5 (x from its 6th column
//   on)
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> split_filters(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
