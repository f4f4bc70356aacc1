// Transposed convolution, in terms of plain ones.
//
// Outputs whose coordinates leave the same remainder by the stride see the same taps, and so form a
// plain convolution with a slice of the weights. Concats interleave these phases, and placement
// then has each phase stored straight into its place. No zero is ever multiplied.
#pragma once

#include "graph/builder.hpp"

namespace sennit::ops {

using Convolve = std::function<graph::NodeId(graph::NodeId input, graph::NodeId weights,
                                             const graph::Window& window)>;

/// (input [N, C, ...], weights [C, O / groups, ...]) with one or two spatial axes. Along each,
/// input i adds to the outputs i * stride - pad_before + tap * dilation; `pad_after` is not used.
/// `finish` is applied to each phase, which has all the channels; a phase without taps is zeros of
/// the input's type. `convolve`, if given, stands in for `Builder::convolution`.
graph::NodeId transposed_convolution(graph::Builder& builder, graph::NodeId input,
                                     graph::NodeId weights, const graph::Window& window,
                                     int64_t groups, const Sizes& output_extents,
                                     const std::function<graph::NodeId(graph::NodeId)>& finish,
                                     Convolve convolve = {});

} // namespace sennit::ops
