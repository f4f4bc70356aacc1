// An ONNX tensor as the graph holds it, which may be cheaper or more exact than its type says.
#pragma once

#include "import/onnx/quantization.hpp"

namespace sennit::import::onnx {

struct Value {
  /// Integers if there is a `quantization`. Otherwise of the type `element`, except that f16 and
  /// bf16 stay in f32 from one operator to the next, and only casts and outputs round them.
  graph::NodeId node = 0;
  /// The type that the model gives it.
  ElementType element = ElementType::f32;
  /// Left to each reader, which can fuse it or work on the integers.
  std::optional<Quantization> quantization;

  static Value of(const graph::Builder& builder, graph::NodeId node) {
    return {node, builder[node].type.element};
  }

  /// A node with the tensor's elements in the given type.
  graph::NodeId as(graph::Builder& builder, ElementType wanted) const {
    return builder.convert(quantization ? dequantize(builder, node, *quantization) : node, wanted);
  }
};

} // namespace sennit::import::onnx
