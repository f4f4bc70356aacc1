// QuantizeLinear and DequantizeLinear, per tensor or per axis.
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

using graph::Builder;

bool is_narrow_integer(ElementType element) {
  return is_integer(element) && size_of(element) <= 2;
}

/// Reads inputs 1 and 2, and shapes them to broadcast against input 0.
Quantization read_quantization(Call& call, ElementType integers) {
  Builder& builder = call.builder();
  if (call.integer("block_size", 0) != 0) {
    fail_unsupported("quantization by blocks is not supported");
  }
  const TensorType scale = builder.type(call.input(1));
  const int64_t count = element_count(scale.shape);
  require(is_float(scale.element) && scale.shape.size() <= 1, "the scale is ", scale,
          ", expected a float or a vector of them");
  const int64_t given_axis = call.integer("axis", 1);
  Shape shape;
  if (count != 1) {
    const Shape data = builder.shape(call.held_input(0).node);
    const size_t axis = resolve_axis(given_axis, data.size());
    require_length("scale", count, data[axis]);
    shape.assign(data.size(), 1);
    shape[axis] = count;
  }
  const std::optional<NodeId> given = call.optional_input(2);
  const NodeId zero_point =
      given ? *given : builder.broadcast(builder.scalar(Scalar{integers}), {count});
  const TensorType actual = builder.type(zero_point);
  require(actual.element == integers && element_count(actual.shape) == count, "the zero point is ",
          actual, ", expected ", TensorType{integers, scale.shape});
  return {builder.reshape(builder.convert(call.input(1), ElementType::f32), shape),
          builder.reshape(zero_point, shape)};
}

ElementType quantized_type(Call& call) {
  const std::optional<NodeId> zero_point = call.optional_input(2);
  std::optional<ElementType> element =
      zero_point ? call.builder()[*zero_point].type.element : ElementType::u8;
  if (const int64_t code = call.integer("output_dtype", 0); code != 0) {
    element = io::onnx_element_type(code);
  }
  if (!element || !is_narrow_integer(*element)) {
    fail_unsupported("only integers of 8 and 16 bits are supported");
  }
  return *element;
}

NodeIds quantize_linear(Call& call) {
  // It applies to 8-bit floats only.
  call.ignore("saturate");
  const Quantization quantization = read_quantization(call, quantized_type(call));
  Builder& builder = call.builder();
  return {quantize(builder, builder.convert(call.input(0), ElementType::f32), quantization)};
}

NodeIds dequantize_linear(Call& call) {
  const NodeId integers = call.input(0);
  const ElementType element = call.builder()[integers].type.element;
  require(is_narrow_integer(element) || element == ElementType::i32,
          "expected integers of 8 or 16 bits, or i32");
  call.declare_results(call.held_input(1).element, read_quantization(call, element));
  return {integers};
}

} // namespace

OperatorTable quantize_operators() {
  return {{"DequantizeLinear", dequantize_linear}, {"QuantizeLinear", quantize_linear}};
}

} // namespace sennit::import::onnx
