// Normalizations and softmax.
#include "import/onnx/log_softmax.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "kernel/math.hpp"
#include "ops/layers.hpp"

namespace sennit::import::onnx {
namespace {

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
  Sizes shape = builder.shape(input);
  const Size merged = volume({shape.begin() + axis, shape.end()});
  shape.resize(axis);
  shape.push_back(merged);
  return builder.reshape(input, shape);
}

NodeId mean_square(Builder& builder, NodeId input, const Axes& axes) {
  return mean_of(builder, product_of(builder, input, input), axes);
}

/// The input less its mean. The second mean is the rounding error of the first, which is all that
/// would be left of a constant input.
NodeId deviations_of(Builder& builder, NodeId input, const Axes& axes) {
  const NodeId rough = difference_of(builder, input, mean_of(builder, input, axes));
  return difference_of(builder, rough, mean_of(builder, rough, axes));
}

NodeId inverse_root_mean_square(Call& call, NodeId input, const Axes& axes) {
  const float epsilon = call.real("epsilon", default_epsilon);
  return call.builder().map("inverse_root", {mean_square(call.builder(), input, axes)},
                            [&](const Exprs& x) { return 1 / square_root(x[0] + epsilon); });
}

/// The fused primitives take f32 only, so f64 is spelled out.
bool is_wide(const Builder& builder, NodeId input) {
  return element_of(builder, input) == ElementType::f64;
}

NodeId normalize(Call& call, NodeId input, size_t axis) {
  Builder& builder = call.builder();
  if (!is_wide(builder, input)) {
    return builder.normalize(input, axis, call.real("epsilon", default_epsilon));
  }
  const NodeId centered = deviations_of(builder, input, {axis});
  return product_of(builder, centered, inverse_root_mean_square(call, centered, {axis}));
}

NodeId normalize_from(Call& call, NodeId input, size_t axis) {
  Builder& builder = call.builder();
  const NodeId normalized = normalize(call, merge_from(builder, input, axis), axis);
  return builder.reshape(normalized, builder.shape(input));
}

NodeId scale_and_shift(Builder& builder, NodeId input, NodeId scale, NodeId shift) {
  return builder.map("multiply_add", {input, scale, shift},
                     [](const Exprs& x) { return multiply_add(x[0], x[1], x[2]); });
}

/// An input with one value per channel of `data`, shaped and typed to meet it.
NodeId channel_input(Call& call, size_t index, NodeId data) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(data);
  require(type.shape.size() >= 2, "expected at least 2 axes");
  const Sizes expected{type.shape[1]};
  const Sizes actual = builder.shape(call.input(index));
  require(actual == expected, "input ", index, " has shape ", actual, ", expected ", expected);
  return along_channels(builder, builder.convert(call.input(index), type.element),
                        type.shape.size());
}

NodeId standardize_channels(Call& call, NodeId input, NodeId mean, NodeId variance) {
  Builder& builder = call.builder();
  const NodeId gain = channel_input(call, 1, input);
  const NodeId bias = channel_input(call, 2, input);
  const float epsilon = call.real("epsilon", default_epsilon);
  const NodeId scale = builder.map("batch_scale", {gain, variance}, [&](const Exprs& x) {
    return x[0] / square_root(x[1] + epsilon);
  });
  const NodeId shift = builder.map("batch_shift", {mean, scale, bias},
                                   [](const Exprs& x) { return multiply_add(-x[0], x[1], x[2]); });
  return scale_and_shift(builder, input, scale, shift);
}

/// With the statistics of the batch itself, which also move the running ones.
NodeIds train_batch_normalization(Call& call, NodeId input) {
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(input);
  require(shape.size() >= 2, "expected at least 2 axes");
  Axes axes = identity_order(shape.size());
  axes.erase(axes.begin() + 1);
  const NodeId mean = mean_of(builder, input, axes);
  const NodeId deviations = deviations_of(builder, input, axes);
  const NodeId variance = mean_square(builder, deviations, axes);
  const double momentum = call.real("momentum", 0.9F);
  const auto running = [&](size_t index, NodeId current) -> Value {
    const NodeId moved =
        builder.map("running", {channel_input(call, index, input), current},
                    [&](const Exprs& x) { return x[0] * momentum + x[1] * (1 - momentum); });
    const ElementType element = call.held_input(index).element;
    const ElementType held = element == ElementType::f64 ? element : ElementType::f32;
    return {builder.convert(builder.reshape(moved, {shape[1]}), held), element};
  };
  const NodeId zero = filled(builder, element_of(builder, input), 0);
  return call.give(
      {{standardize_channels(call, deviations, zero, variance), call.held_input(0).element},
       running(3, mean),
       running(4, variance)});
}

NodeIds batch_normalization(Call& call) {
  const NodeId input = float_input(call);
  if (call.flag("training_mode")) {
    return train_batch_normalization(call, input);
  }
  if (call.output_count() > 1) {
    fail_unsupported("training mode is supported only by the attribute of opset 14");
  }
  call.ignore("momentum");
  // A vector is a batch with one channel.
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(input);
  NodeId maps = shape.size() == 1 ? with_axis(builder, input, 1) : input;
  if (!call.flag("spatial", true)) {
    // Each element of a sample has statistics of its own.
    const auto flat = [&](size_t index) {
      return Value::of(builder, merge_from(builder, call.input(index), 0));
    };
    maps = merge_from(builder, maps, std::min<size_t>(1, shape.size()));
    const Value result = call.invoke("BatchNormalization",
                                     {Value::of(builder, maps), flat(1), flat(2), flat(3), flat(4)},
                                     {{"epsilon", call.real("epsilon", default_epsilon)}});
    return rounded(call, builder.reshape(result.node, shape));
  }
  const NodeId mean = channel_input(call, 3, maps);
  const NodeId result = standardize_channels(call, maps, mean, channel_input(call, 4, maps));
  return rounded(call, builder.reshape(result, shape));
}

NodeIds instance_normalization(Call& call) {
  const NodeId input = float_input(call);
  const NodeId scale = channel_input(call, 1, input);
  const NodeId shift = channel_input(call, 2, input);
  const NodeId normalized = normalize_from(call, input, 2);
  return rounded(call, scale_and_shift(call.builder(), normalized, scale, shift));
}

NodeIds group_normalization(Call& call) {
  Builder& builder = call.builder();
  call.ignore("stash_type");
  const NodeId input = float_input(call);
  const Sizes shape = builder.shape(input);
  const int64_t groups = required(call.attribute<int64_t>("num_groups"), "num_groups");
  require(shape.size() >= 2 && groups > 0 && shape[1] % groups == 0,
          "the channels do not divide into ", groups, " groups");
  const NodeId grouped =
      builder.reshape(input, {shape[0], groups, count_of(shape, 1, shape.size()) / groups});
  // Before opset 21, a whole group shares its scale and bias.
  const NodeId target = call.opset() < 21 ? grouped : input;
  const NodeId normalized =
      builder.reshape(normalize_from(call, grouped, 2), builder.shape(target));
  const NodeId scale = channel_input(call, 1, target);
  const NodeId result = scale_and_shift(builder, normalized, scale, channel_input(call, 2, target));
  return rounded(call, builder.reshape(result, shape));
}

/// An input that broadcasts to `data`, in its type.
NodeId parameter_input(Call& call, size_t index, NodeId data) {
  Builder& builder = call.builder();
  require_broadcast_to(builder, call.input(index), builder.shape(data));
  return builder.convert(call.input(index), element_of(builder, data));
}

/// The axes from the attribute `axis` on.
Axes trailing_axes(Call& call, NodeId input) {
  Axes axes = identity_order(call.builder().shape(input).size());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(call.integer("axis", -1), axes.size()));
  return axes;
}

NodeIds layer_normalization(Call& call) {
  Builder& builder = call.builder();
  // The statistics are always taken in f32, the wider of the two types that this can name.
  const int64_t stash_type = call.integer("stash_type", 1);
  const NodeId input = float_input(call);
  const Axes axes = trailing_axes(call, input);
  const NodeId normalized = normalize_from(call, input, axes.front());
  const NodeId scale = parameter_input(call, 1, input);
  const NodeId result = call.has_input(2) ? scale_and_shift(builder, normalized, scale,
                                                            parameter_input(call, 2, input))
                                          : product_of(builder, normalized, scale);
  if (call.output_count() <= 1) {
    return rounded(call, result);
  }
  const ElementType stashed = element_of_code(stash_type);
  const NodeId mean = mean_of(builder, input, axes);
  const NodeId factor = inverse_root_mean_square(call, deviations_of(builder, input, axes), axes);
  return call.give({{result, call.held_input(0).element}, {mean, stashed}, {factor, stashed}});
}

NodeIds root_mean_square_normalization(Call& call) {
  Builder& builder = call.builder();
  call.ignore("stash_type");
  const NodeId input = float_input(call);
  const NodeId factor = inverse_root_mean_square(call, input, trailing_axes(call, input));
  const NodeId result =
      product_of(builder, product_of(builder, input, factor), parameter_input(call, 1, input));
  return call.give(
      {{result, call.held_input(1).element}, {builder.convert(factor, ElementType::f32)}});
}

NodeIds mean_variance_normalization(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = float_input(call);
  const size_t rank = builder.shape(input).size();
  const bool is_old = call.opset() < 9;
  const Integers given = is_old && call.flag("across_channels")
                             ? Integers()
                             : call.attribute<Integers>("axes").value_or(Integers{0, 2, 3});
  const Axes axes = given.empty() ? identity_order(rank) : resolve_axes(given, rank);
  const float epsilon = call.real("epsilon", 1e-9F);
  const NodeId centered = deviations_of(builder, input, axes);
  if (is_old && !call.flag("normalize_variance", true)) {
    return rounded(call, centered);
  }
  return rounded(call,
                 builder.map("standardize", {centered, mean_square(builder, centered, axes)},
                             [&](const Exprs& x) { return x[0] / (square_root(x[1]) + epsilon); }));
}

NodeIds unit_normalization(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = float_input(call);
  const int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "'p' is ", p, ", expected 1 or 2");
  const NodeId axes = list_constant(builder, ElementType::i64, Integers{call.integer("axis", -1)});
  const Value norm = call.invoke(p == 1 ? "ReduceL1" : "ReduceL2",
                                 {Value::of(builder, input), Value::of(builder, axes)});
  return rounded(call, builder.map("divide_by_norm", {input, norm.node}, [](const Exprs& x) {
    return select(equal(x[1], 0), 0, x[0] / x[1]);
  }));
}

NodeIds local_response_normalization(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = as_f32(builder, call.input(0));
  const Sizes shape = builder.shape(input);
  const int64_t size = required(call.attribute<int64_t>("size"), "size");
  require(shape.size() >= 2 && size > 0, "expected at least 2 axes and a positive size");
  const NodeId squares = around_axis(builder, product_of(builder, input, input), 1);
  const NodeId sums =
      builder.pool(with_axis(builder, squares, 1), {{size, 1, 1, (size - 1) / 2, size / 2}, {}},
                   graph::Reducer::sum);
  const float factor = call.real("alpha", 1e-4F) / static_cast<float>(size);
  const float bias = call.real("bias", 1);
  const float beta = call.real("beta", 0.75F);
  const NodeId near = builder.reshape(sums, shape);
  return rounded(call, builder.map("local_response", {input, near}, [&](const Exprs& x) {
    const Expr base = multiply_add(x[1], factor, bias);
    // The default, which nearly all models have.
    return beta == 0.75F ? x[0] / (square_root(base) * square_root(square_root(base)))
                         : x[0] * pow(base, x[0].builder->as(x[0].type(), -beta));
  }));
}

NodeId softmax(Builder& builder, NodeId input, size_t axis) {
  if (!is_wide(builder, input)) {
    return builder.softmax(input, axis);
  }
  const NodeId peak = builder.reduce(input, {axis}, graph::Reducer::maximum);
  const NodeId powers =
      builder.map("exp", {input, peak}, [](const Exprs& x) { return exponential(x[0] - x[1]); });
  return quotient_of(builder, powers, builder.reduce(powers, {axis}, graph::Reducer::sum));
}

NodeId log_softmax(Builder& builder, NodeId input, size_t axis) {
  return LogSoftmax(builder, input, axis).of(input);
}

NodeId hardmax(Builder& builder, NodeId input, size_t axis) {
  const Sizes shape = builder.shape(input);
  const NodeIds places{
      positions(builder, shape[axis], shape.size() - axis),
      builder.convert(find_extreme(builder, input, axis, graph::Reducer::maximum, false),
                      ElementType::i64)};
  const ElementType element = element_of(builder, input);
  return builder.map("one_hot", places,
                     [&](const Exprs& x) { return convert(equal(x[0], x[1]), element); });
}

/// Before opset 13, these operators span all the axes from the given one on.
Lowering along_softmax_axis(NodeId (*apply)(Builder&, NodeId, size_t)) {
  return [=](Call& call) {
    Builder& builder = call.builder();
    const NodeId input = float_input(call);
    const Sizes shape = builder.shape(input);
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
      {"GroupNormalization", group_normalization},
      {"Hardmax", along_softmax_axis(hardmax)},
      {"InstanceNormalization", instance_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", along_softmax_axis(log_softmax)},
      {"LpNormalization", unit_normalization},
      {"LRN", local_response_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", root_mean_square_normalization},
      {"SimplifiedLayerNormalization", root_mean_square_normalization},
      {"Softmax", along_softmax_axis(softmax)},
  };
}

} // namespace sennit::import::onnx
