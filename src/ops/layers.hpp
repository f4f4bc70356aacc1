// Compositions of primitives that several formats share.
#pragma once

#include "graph/builder.hpp"

namespace sennit::ops {

/// Shapes a vector so that it broadcasts along axis 1 of a tensor of `rank` axes.
graph::NodeId along_channels(graph::Builder& builder, graph::NodeId vector, size_t rank);

/// A map of its own, which the optimizer fuses into the operator before it.
graph::NodeId add_bias(graph::Builder& builder, graph::NodeId input, graph::NodeId bias);

/// Averages the windows of [N, C, ...]. Of the padding, only as much as `counted` has adds to the
/// divisor.
graph::NodeId average_pool(graph::Builder& builder, graph::NodeId input,
                           const graph::Window& window, const graph::Window& counted);

/// `window` with no padding.
graph::Window unpadded(graph::Window window);

} // namespace sennit::ops
