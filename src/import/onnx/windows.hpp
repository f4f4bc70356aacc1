// Windows of any number of axes: how a node describes them, and how they reach the graph's two.
#pragma once

#include "import/onnx/call.hpp"
#include "kernel/indices.hpp"
#include "ops/transposed_convolution.hpp"

namespace sennit::import::onnx {

enum class AutoPad { given, none, odd_after, odd_before };

/// The extents after the batch and the channels.
Sizes spatial_shape(const graph::Builder& builder, NodeId tensor);
/// An attribute of `count` integers, which are all `fallback` if it is left out.
Integers sizes_attribute(Call& call, std::string_view name, size_t count, int64_t fallback);
AutoPad auto_pad(Call& call);
/// The weights' spatial shape, checked against `kernel_shape`.
Sizes read_taps(Call& call, NodeId weights);
graph::Window read_window(Call& call, const Sizes& extents, const Sizes& taps);
Sizes taps_of(const graph::Window& window);
Sizes output_extents(const graph::Window& window, const Sizes& inputs);

/// Calls `convolve` with two spatial axes. The taps of further ones become channels, and their
/// padding holds `zero_point`.
NodeId convolve_planes(graph::Builder& builder, NodeId input, NodeId weights,
                       const graph::Window& window, int64_t zero_point, const Convolve& convolve);

/// Like `graph::input_position`.
kernel::Expr seen_position(const graph::WindowAxis& axis, kernel::Expr output, kernel::Expr tap);

} // namespace sennit::import::onnx
