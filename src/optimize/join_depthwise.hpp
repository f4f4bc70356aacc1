// Joins a pointwise convolution that adds channels with the depthwise one after it, so that the
// widest maps of an inverted residual block never leave a core's cache.
//
//   depthwise(pointwise(x) then f)   becomes   separable_convolution(x), with f between the two
//
// It follows fusion, which makes one epilogue of the normalization and the activation.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> join_depthwise(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
