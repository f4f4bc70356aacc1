// Convolutions and matrix products of integers and floats of any width, exact for the integers.
//
// The graph's integer products take bytes and constant weights. Everything else is brought to
// them, or to f32, which holds a sum of 256 products of bytes exactly.
#pragma once

#include "graph/builder.hpp"

namespace sennit::ops {

/// A tensor that stands for its elements less a zero point.
struct Offset {
  graph::NodeId node = 0;
  int64_t zero_point = 0;
};

/// f32, i32, or i64 for an input of i16.
ElementType sum_element(ElementType input);

/// The elements less the zero point, as `element`.
graph::NodeId centered(graph::Builder& builder, Offset tensor, ElementType element);

/// As `Builder::convolution`, giving `sum_element`.
graph::NodeId convolve(graph::Builder& builder, Offset input, Offset weights,
                       const graph::Convolution& convolution);

/// As `Builder::matrix_product`, giving `sum_element`.
graph::NodeId multiply(graph::Builder& builder, Offset a, Offset b);

/// Replaces an axis by two, the windows and their taps. Padding is the zero point.
graph::NodeId unfold(graph::Builder& builder, Offset input, size_t axis,
                     const graph::WindowAxis& window);

/// Pads with the zero point.
graph::NodeId pad(graph::Builder& builder, Offset input, size_t axis, Size before, Size after);

} // namespace sennit::ops
