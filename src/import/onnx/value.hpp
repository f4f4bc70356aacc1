// An ONNX tensor as the graph holds it, which may be cheaper or more exact than its type says.
#pragma once

#include "graph/codes.hpp"
#include "import/onnx/float8.hpp"
#include "import/onnx/quantization.hpp"

namespace sennit::import::onnx {

/// A tensor whose elements share bytes, in row-major order without gaps.
struct Packed {
  graph::Code code = graph::Code::u4;
  Shape shape;
  SENNIT_FIELDS(code, shape)
};

/// For a code of `TensorProto.DataType` that has less than 8 bits.
std::optional<graph::Code> packed_code(int64_t data_type);
/// What holds such a code once it is unpacked.
ElementType element_for(graph::Code code);

struct Value {
  /// Integers or narrow floats if there is a `quantization`. Otherwise of the type `element`,
  /// except that f16 and bf16 stay in f32 from one operator to the next, and only casts and outputs
  /// round them.
  graph::NodeId node = 0;
  /// The type that the model gives it.
  ElementType element = ElementType::f32;
  /// Left to each reader, which can fuse it or work on the integers.
  std::optional<Quantization> quantization;
  /// If set, the node is a constant list of bytes.
  std::optional<Packed> packed;
  /// Set where the model gives it such a type, which `element` may not tell.
  std::optional<Float8> float8;

  static Value of(const graph::Builder& builder, graph::NodeId node) {
    return {node, builder[node].type.element};
  }

  std::optional<Float8> kind_of_float8() const;
  Sizes shape(const graph::Builder& builder) const {
    return packed ? Sizes(packed->shape) : builder.shape(node);
  }
  Value unpacked(graph::Builder& builder) const;
  /// A node with the tensor's elements in the given type.
  graph::NodeId as(graph::Builder& builder, ElementType wanted) const;
};

} // namespace sennit::import::onnx
