// Convolutions and matrix products of any of TOSA's types, exact where those are integers.
//
// The graph's integer products take bytes and constant weights. Everything else is brought to
// them, or to f32, which holds a sum of 256 products of bytes exactly.
#pragma once

#include "import/tosa/call.hpp"

namespace sennit::import::tosa {

/// A tensor that stands for its elements less a zero point.
struct Offset {
  NodeId node = 0;
  int64_t zero_point = 0;
};

/// f32, i32, or i64 for an input of i16.
ElementType sum_element(ElementType input);

/// The elements less the zero point, as `element`.
NodeId centered(graph::Builder& builder, Offset tensor, ElementType element);

/// As `Builder::convolution`, giving `sum_element`.
NodeId convolve(graph::Builder& builder, Offset input, Offset weights,
                const graph::Convolution& convolution);

/// As `Builder::matrix_product`, giving `sum_element`.
NodeId multiply(graph::Builder& builder, Offset a, Offset b);

/// Replaces an axis by two, the windows and their taps. Padding is the zero point.
NodeId unfold(graph::Builder& builder, Offset input, size_t axis, const graph::WindowAxis& window);

/// Pads with the zero point.
NodeId pad(graph::Builder& builder, Offset input, size_t axis, int64_t before, int64_t after);

} // namespace sennit::import::tosa
