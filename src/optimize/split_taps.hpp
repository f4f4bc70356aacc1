// Makes a dilated convolution whose taps fall largely on padding into one pointwise convolution for
// each tap, over just the outputs for which that tap sees the input.
//
//   convolution(x, w)   becomes   pad(convolution(slice(x), slice(w))) + ...
//
// The atrous layers of segmentation networks have windows as large as their maps.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> split_taps(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
