// Convolves upsampled channels at their low resolution, and upsamples the result as a view.
//
//   convolution(concat(resize(a), b), w)
//     becomes   repeat(convolution(a, w1)) + convolution(b, w2)
//
// This holds for a pointwise convolution and a nearest resize by whole factors. Where nothing but
// upsampled channels is read, the maps that follow run at the low resolution too.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> split_upsample(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
