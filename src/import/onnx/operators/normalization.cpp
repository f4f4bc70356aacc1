// Normalizations and softmax.
#include "import/layers.hpp"
#include "import/onnx/operators.hpp"
#include "kernel/math.hpp"

namespace sennit::import::onnx {
namespace {

using graph::Builder;
using kernel::Exprs;

constexpr float default_epsilon = 1e-5F;

/// Input 0, in the type that it is computed in.
NodeId float_input(Call& call) {
  require(is_float(call.builder()[call.input(0)].type.element), "expected floats");
  return call.builder().widen(call.input(0));
}

/// Rounds the result to the type of input 0.
NodeIds rounded(Call& call, NodeId result) {
  return {call.builder().convert(result, call.builder()[call.input(0)].type.element)};
}

/// Makes one axis of all those from `axis` on.
NodeId merge_from(Builder& builder, NodeId input, size_t axis) {
  Shape shape = builder.shape(input);
  const int64_t merged = element_count({shape.begin() + axis, shape.end()});
  shape.resize(axis);
  shape.push_back(merged);
  return builder.reshape(input, shape);
}

NodeId normalize_from(Call& call, NodeId input, size_t axis) {
  Builder& builder = call.builder();
  const NodeId merged = merge_from(builder, input, axis);
  const NodeId normalized = builder.normalize(merged, axis, call.real("epsilon", default_epsilon));
  return builder.reshape(normalized, builder.shape(input));
}

NodeId scale_and_shift(Builder& builder, NodeId input, NodeId scale, NodeId shift) {
  return builder.map("multiply_add", {input, scale, shift},
                     [](const Exprs& x) { return multiply_add(x[0], x[1], x[2]); });
}

/// An input with one value per channel of `data`, shaped and typed to meet it.
NodeId channel_input(Call& call, size_t index, NodeId data) {
  Builder& builder = call.builder();
  const TensorType type = builder.type(data);
  require(type.shape.size() >= 2, "expected at least 2 axes");
  const Shape expected{type.shape[1]};
  const Shape actual = builder.shape(call.input(index));
  require(actual == expected, "input ", index, " has shape ", actual, ", expected ", expected);
  return along_channels(builder, builder.convert(call.input(index), type.element),
                        type.shape.size());
}

NodeIds batch_normalization(Call& call) {
  Builder& builder = call.builder();
  call.ignore("momentum");
  if (call.flag("training_mode") || call.output_count() > 1) {
    fail_unsupported("training mode is not supported");
  }
  if (!call.flag("spatial", true)) {
    fail_unsupported("only statistics per channel are supported");
  }
  const NodeId input = float_input(call);
  const NodeId gain = channel_input(call, 1, input);
  const NodeId bias = channel_input(call, 2, input);
  const NodeId mean = channel_input(call, 3, input);
  const NodeId variance = channel_input(call, 4, input);
  const float epsilon = call.real("epsilon", default_epsilon);
  const NodeId scale = builder.map("batch_scale", {gain, variance}, [&](const Exprs& x) {
    return x[0] / square_root(x[1] + epsilon);
  });
  const NodeId shift = builder.map("batch_shift", {mean, scale, bias},
                                   [](const Exprs& x) { return multiply_add(-x[0], x[1], x[2]); });
  return rounded(call, scale_and_shift(builder, input, scale, shift));
}

NodeIds instance_normalization(Call& call) {
  const NodeId input = float_input(call);
  const NodeId scale = channel_input(call, 1, input);
  const NodeId shift = channel_input(call, 2, input);
  const NodeId normalized = normalize_from(call, input, 2);
  return rounded(call, scale_and_shift(call.builder(), normalized, scale, shift));
}

NodeIds layer_normalization(Call& call) {
  Builder& builder = call.builder();
  // The statistics are always taken in f32, the wider of the two types that this can name.
  call.ignore("stash_type");
  const NodeId input = float_input(call);
  const TensorType type = builder.type(input);
  const auto parameter = [&](size_t index) {
    require_broadcast_to(builder, call.input(index), type.shape);
    return builder.convert(call.input(index), type.element);
  };
  const size_t axis = resolve_axis(call.integer("axis", -1), type.shape.size());
  const NodeId normalized = normalize_from(call, input, axis);
  const NodeId scale = parameter(1);
  if (call.optional_input(2)) {
    return rounded(call, scale_and_shift(builder, normalized, scale, parameter(2)));
  }
  return rounded(call, builder.map("multiply", {normalized, scale},
                                   [](const Exprs& x) { return x[0] * x[1]; }));
}

NodeId softmax(Builder& builder, NodeId input, size_t axis) {
  return builder.softmax(input, axis);
}

NodeId log_softmax(Builder& builder, NodeId input, size_t axis) {
  if (builder[input].type.element == ElementType::f64) {
    fail_unsupported("f64 is not supported");
  }
  const NodeId peak = builder.reduce(input, {axis}, graph::Reducer::maximum);
  const NodeId lowered =
      builder.map("subtract", {input, peak}, [](const Exprs& x) { return x[0] - x[1]; });
  const NodeId powers = builder.map("exp", {lowered}, [](const Exprs& x) { return exp(x[0]); });
  const NodeId total = builder.reduce(powers, {axis}, graph::Reducer::sum);
  const NodeId offset = builder.map("log", {total}, [](const Exprs& x) { return log(x[0]); });
  return builder.map("subtract", {lowered, offset}, [](const Exprs& x) { return x[0] - x[1]; });
}

/// Before opset 13, these operators span all the axes from the given one on.
Lowering along_softmax_axis(NodeId (*apply)(Builder&, NodeId, size_t)) {
  return [=](Call& call) {
    Builder& builder = call.builder();
    const NodeId input = float_input(call);
    const Shape shape = builder.shape(input);
    const bool spans_rest = call.opset() < 13;
    const size_t axis = resolve_axis(call.integer("axis", spans_rest ? 1 : -1), shape.size());
    const NodeId rows = spans_rest ? merge_from(builder, input, axis) : input;
    return rounded(call, builder.reshape(apply(builder, rows, axis), shape));
  };
}

} // namespace

OperatorTable normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", along_softmax_axis(log_softmax)},
      {"Softmax", along_softmax_axis(softmax)},
  };
}

} // namespace sennit::import::onnx
