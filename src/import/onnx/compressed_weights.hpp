// Reads quantized constants as they are stored, without a dequantized copy.
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

/// Whether the codes and their parameters are all constants.
bool is_quantized_constant(const Builder& builder, const Value& value);

/// Repeats the parameters of blocks along an axis, to give one for each of `extent` elements.
NodeId spread_over_blocks(Builder& builder, NodeId parameters, size_t axis, int64_t block,
                          Size extent);

/// Rows of f32 times a quantized matrix, in which `inputs_axis` is the one that is summed over.
/// `may_round` is `CompressedProduct::rounds_input`. Weights with awkward blocks are dequantized.
NodeId multiply_quantized(Builder& builder, NodeId rows, const Value& weights, size_t inputs_axis,
                          bool may_round = false);

/// Dequantizes only what it picks, to f32.
NodeId gather_quantized(Builder& builder, Value data, NodeId indices, size_t axis);

} // namespace sennit::import::onnx
