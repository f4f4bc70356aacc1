// The operands of a convolution or a matrix product, in the form that is cheapest to multiply.
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

/// What quantized operands are multiplied as, less their zero points.
enum class Arithmetic { integers, floats };

struct ProductOperands {
  NodeId input = 0;
  NodeId weights = 0;
  int64_t input_zero_point = 0;
  /// What the sums must still be multiplied by: a vector with one element, or one for each output.
  std::optional<NodeId> scale;
};

/// Inputs 0 and 1. Their scales move to the sums if the input is quantized per tensor, and the
/// weights are a constant that is quantized per tensor or along `output_axis`.
ProductOperands read_product_operands(Call& call, size_t output_axis, Arithmetic arithmetic);

/// Whether input 1 is a quantized matrix of weights that `read_product_operands` would dequantize.
bool has_only_weights_quantized(Call& call, size_t output_axis);

/// Applies whichever of the two are given, in one map.
NodeId scale_and_bias(graph::Builder& builder, NodeId sums, std::optional<NodeId> scale,
                      std::optional<NodeId> bias);

} // namespace sennit::import::onnx
