// Operators that take integers with their scales and zero points, rather than the QDQ form.
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

/// Input `index` as the floats that it stands for, given the scale and zero point that follow it.
/// Vectors of those lie along `axis`.
Value quantized_input(Call& call, size_t index, int64_t axis = -1);

/// The i32 bias at `index`, if there is one, as floats. It has the scale of the product.
std::optional<Value> product_bias(Call& call, size_t index, const Value& input,
                                  const Value& weights);

/// Quantizes with the scale at `index` and the zero point after it. Without that, to `element`.
NodeIds quantized_result(Call& call, const Value& result, size_t index, ElementType element);

/// To u8 over the range of `input`: the integers, the scale and the zero point.
NodeIds quantize_dynamically(graph::Builder& builder, NodeId input);

} // namespace sennit::import::onnx
