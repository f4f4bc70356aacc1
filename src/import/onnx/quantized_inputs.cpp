// These give the same values as DequantizeLinear, so the float operators find their integer forms.
#include "import/onnx/quantized_inputs.hpp"

#include "ops/tensors.hpp"

namespace sennit::import::onnx {
namespace {

using enum ElementType;

NodeId shaped_for(Builder& builder, NodeId parameter, const Sizes& data, int64_t axis) {
  const Sizes own = builder.shape(parameter);
  if (volume(own) == 1) {
    return builder.reshape(parameter, {});
  }
  if (own.size() == 1) {
    Sizes shape(data.size(), 1);
    shape[resolve_axis(axis, data.size())] = own[0];
    parameter = builder.reshape(parameter, shape);
  }
  require_broadcast_to(builder, parameter, data);
  return with_rank(builder, parameter, data.size());
}

Quantization read_parameters(Call& call, size_t index, const SizedType& data, int64_t axis) {
  Builder& builder = call.builder();
  require(is_integer(data.element) && size_of(data.element) <= 2,
          "expected integers of 8 or 16 bits");
  const NodeId scale = shaped_for(builder, as_f32(builder, call.input(index)), data.shape, axis);
  const NodeId zero_point = call.has_input(index + 1)
                                ? shaped_for(builder, call.input(index + 1), data.shape, axis)
                                : filled(builder, data.element, 0);
  require(element_of(builder, zero_point) == data.element, "input ", index + 1, " must hold ",
          data.element);
  const Sizes shape = graph::broadcast_shapes(builder.shape(scale), builder.shape(zero_point));
  return {builder.broadcast(scale, shape), builder.broadcast(zero_point, shape)};
}

} // namespace

Value quantized_input(Call& call, size_t index, int64_t axis) {
  const NodeId integers = call.input(index);
  return {integers, f32, read_parameters(call, index + 1, call.builder().type(integers), axis)};
}

std::optional<Value> product_bias(Call& call, size_t index, const Value& input,
                                  const Value& weights) {
  if (!call.has_input(index)) {
    return std::nullopt;
  }
  Builder& builder = call.builder();
  require(element_of(builder, call.input(index)) == i32, "the bias must hold i32");
  require(builder.shape(input.quantization->scale).empty(), "input 0 must have one scale");
  const NodeId scales = product_of(builder, input.quantization->scale, weights.quantization->scale);
  const NodeId listed = builder.reshape(scales, {volume(builder.shape(scales))});
  return Value::of(builder, product_of(builder, builder.convert(call.input(index), f32), listed));
}

NodeIds quantized_result(Call& call, const Value& result, size_t index, ElementType element) {
  Builder& builder = call.builder();
  const NodeId floats = result.as(builder, f32);
  const SizedType type{call.has_input(index + 1) ? element_of(builder, call.input(index + 1))
                                                 : element,
                       builder.shape(floats)};
  return {quantize(builder, floats, read_parameters(call, index, type, -1))};
}

NodeIds quantize_dynamically(Builder& builder, NodeId input) {
  const Axes all = identity_order(builder.shape(input).size());
  const auto extreme = [&](graph::Reducer reducer) {
    return builder.reshape(builder.reduce(input, all, reducer), {});
  };
  const NodeIds range{extreme(graph::Reducer::minimum), extreme(graph::Reducer::maximum)};
  const NodeId scale = builder.map("range_scale", range, [](const Exprs& x) {
    const Expr width = maximum(x[1], 0) - minimum(x[0], 0);
    return select(equal(width, 0), 1, width / 255);
  });
  const NodeId zero_point = builder.map("range_zero", {range[0], scale}, [](const Exprs& x) {
    return convert(round_even(-minimum(x[0], 0) / x[1]), u8);
  });
  return {quantize(builder, input, {scale, zero_point}), scale, zero_point};
}

} // namespace sennit::import::onnx
