// The convolutions and the matrix product. Floats are summed in f32, which is at least as exact as
// any accumulator that TOSA offers, and are rounded once, after the bias.
#include "import/layers.hpp"
#include "import/tosa/operators.hpp"
#include "import/tosa/sums.hpp"
#include "import/transposed_convolution.hpp"

namespace sennit::import::tosa {
namespace {

using graph::Builder;

/// Beyond this, a step for each phase of a transposed convolution costs more than it saves.
constexpr int64_t most_phases = 64;

/// The operands that all the convolutions have.
struct Layer {
  Layer(const Call& operation, size_t rank)
      : call(operation), input{call.tensor("input", rank), call.zero_point("input_zp")},
        weights{call.tensor("weight", rank), call.zero_point("weight_zp")},
        shape(call.builder().shape(input.node)), filters(call.builder().shape(weights.node)) {}

  void require_channels(size_t weight_axis) const {
    require(filters[weight_axis] == shape.back(), "'weight' ", filters, " takes ",
            filters[weight_axis], " channels, but 'input' ", shape, " has ", shape.back());
  }

  graph::Window window(const Integers& taps) const {
    return read_window(call, shape, taps, call.integers("dilation", taps.size(), 1));
  }

  /// Takes channels-first operands that stand for `input` and `weights`.
  NodeId sum(NodeId maps, NodeId taps, const graph::Window& window, int64_t groups = 1) const {
    return convolve(call.builder(), {maps, input.zero_point}, {taps, weights.zero_point},
                    {window, groups, call.flag("local_bound")});
  }

  NodeId finish(NodeId sums) const {
    Builder& builder = call.builder();
    const NodeId bias = builder.widen(call.tensor("bias", 1));
    const int64_t biases = builder.shape(bias)[0];
    const int64_t outputs = builder.shape(sums)[1];
    require(biases == 1 || biases == outputs, "'bias' has ", biases, " elements, expected 1 or ",
            outputs);
    sums = builder.convert(sums, builder[bias].type.element);
    return builder.convert(add_bias(builder, sums, along_channels(builder, bias, 4)),
                           call.result_element());
  }

  const Call& call;
  Offset input;
  Offset weights;
  Shape shape;
  Shape filters;
};

NodeIds conv2d(const Call& call) {
  Builder& builder = call.builder();
  const Layer layer(call, 4);
  layer.require_channels(3);
  const graph::Window window = layer.window({layer.filters[1], layer.filters[2]});
  const NodeId maps = channels_first(builder, layer.input.node);
  const NodeId sums = layer.sum(maps, channels_first(builder, layer.weights.node), window);
  return {channels_last(builder, layer.finish(sums))};
}

NodeIds depthwise_conv2d(const Call& call) {
  Builder& builder = call.builder();
  const Layer layer(call, 4);
  layer.require_channels(2);
  const Shape& filters = layer.filters;
  const graph::Window window = layer.window({filters[0], filters[1]});
  const NodeId merged =
      builder.reshape(layer.weights.node, {filters[0], filters[1], 1, filters[2] * filters[3]});
  const NodeId maps = channels_first(builder, layer.input.node);
  const NodeId sums = layer.sum(maps, builder.transpose(merged, {3, 2, 0, 1}), window, filters[2]);
  return {channels_last(builder, layer.finish(sums))};
}

/// Each plane of the result is an image, whose channels are those of all the planes that it sees.
NodeIds conv3d(const Call& call) {
  Builder& builder = call.builder();
  const Layer layer(call, 5);
  layer.require_channels(4);
  const Shape& filters = layer.filters;
  const graph::Window window = layer.window({filters[1], filters[2], filters[3]});
  const auto as_maps = [&](NodeId stacks, int64_t count) {
    const Shape all = builder.shape(stacks);
    const Shape stack(all.end() - 4, all.end());
    const NodeId listed = builder.reshape(stacks, {count, stack[0], stack[1], stack[2], stack[3]});
    return builder.reshape(builder.transpose(listed, {0, 1, 4, 2, 3}),
                           {count, stack[0] * stack[3], stack[1], stack[2]});
  };
  const NodeId seen = unfold(builder, layer.input, 1, window[0]);
  const int64_t planes = builder.shape(seen)[1];
  const NodeId maps = as_maps(seen, layer.shape[0] * planes);
  const NodeId sums =
      layer.sum(maps, as_maps(layer.weights.node, filters[0]), {window[1], window[2]});
  const Shape result = builder.shape(sums);
  return {builder.reshape(channels_last(builder, layer.finish(sums)),
                          {layer.shape[0], planes, result[2], result[3], result[1]})};
}

/// A transposed convolution as a plain one, of an input that is spread out by the stride.
NodeId convolve_spread(const Layer& layer, const graph::Window& window, const Shape& extents) {
  Builder& builder = layer.call.builder();
  Offset maps{channels_first(builder, layer.input.node), layer.input.zero_point};
  NodeId weights = channels_first(builder, layer.weights.node);
  graph::Window plain;
  for (const size_t axis : {2, 3}) {
    const graph::WindowAxis& whole = window[axis - 2];
    Shape shape = builder.shape(maps.node);
    maps.node = split_axis(builder, maps.node, axis, shape[axis]);
    shape[axis] = checked_multiply(shape[axis], whole.stride);
    maps.node = builder.reshape(pad(builder, maps, axis + 1, 0, whole.stride - 1), shape);
    const int64_t before = whole.taps - 1 - whole.pad_before;
    const int64_t after = extents[axis - 2] + whole.taps - 1 - before - shape[axis];
    maps.node = pad(builder, maps, axis, 0, std::min<int64_t>(after, 0));
    weights = builder.slice(weights, axis, whole.taps - 1, whole.taps, -1);
    plain.push_back({whole.taps, 1, 1, before, std::max<int64_t>(after, 0)});
  }
  return layer.finish(layer.sum(maps.node, weights, plain));
}

NodeIds transpose_conv2d(const Call& call) {
  Builder& builder = call.builder();
  const Layer layer(call, 4);
  layer.require_channels(3);
  const Integers pad = call.integers("out_pad", 4);
  const Integers stride = call.integers("stride", 2, 1);
  graph::Window window;
  Shape extents;
  for (size_t i = 0; i < 2; ++i) {
    const int64_t taps = layer.filters[1 + i];
    const int64_t least = std::min(pad[2 * i], pad[2 * i + 1]);
    require(least > -taps, "'out_pad' holds ", least, ", but may crop less than the kernel's ",
            taps);
    const int64_t last = checked_multiply(layer.shape[1 + i] - 1, stride[i]);
    extents.push_back(
        checked_add(checked_add(last, taps), checked_add(pad[2 * i], pad[2 * i + 1])));
    require(extents.back() > 0, "'out_pad' crops the whole result");
    window.push_back({taps, stride[i], 1, -pad[2 * i]});
  }
  if (checked_multiply(stride[0], stride[1]) > most_phases) {
    return {channels_last(builder, convolve_spread(layer, window, extents))};
  }
  const NodeId maps = channels_first(builder, layer.input.node);
  const NodeId result = transposed_convolution(
      builder, maps, builder.transpose(layer.weights.node, {3, 0, 1, 2}), window, 1, extents,
      [&](NodeId sums) { return layer.finish(sums); },
      [&](NodeId part, NodeId taps, const graph::Window& plain) {
        return layer.sum(part, taps, plain);
      });
  return {channels_last(builder, result)};
}

NodeIds matmul(const Call& call) {
  Builder& builder = call.builder();
  const Offset a{call.tensor("A", 3), call.zero_point("A_zp")};
  const Offset b{call.tensor("B", 3), call.zero_point("B_zp")};
  const Shape left = builder.shape(a.node);
  const Shape right = builder.shape(b.node);
  require(left[0] == right[0] && left[2] == right[1], "'A' ", left, " and 'B' ", right,
          " must have the same batch, and as many columns on the left as rows on the right");
  return {builder.convert(multiply(builder, a, b), call.result_element())};
}

} // namespace

OperatorTable product_operators() {
  // The input, the weights, the result and the accumulator.
  constexpr std::string_view types =
      "i8 i8 i32 i32, i8 i4 i32 i32, i16 i8 i48 i48, f8e4m3 f8e4m3 f16 f16, f8e5m2 f8e5m2 f16 f16, "
      "f16 f16 f16 f16, f16 f16 f16 f32, bf16 bf16 bf16 f32, f32 f32 f32 f32";
  const Signature convolution{"pad stride dilation acc_type:3 local_bound | "
                              "input:0 weight:1 bias:2 input_zp:0 weight_zp:1 -> 2",
                              types};
  return {
      {"CONV2D", {convolution, conv2d}},
      {"CONV3D", {convolution, conv3d}},
      {"DEPTHWISE_CONV2D", {convolution, depthwise_conv2d}},
      {"TRANSPOSE_CONV2D",
       {{"out_pad stride acc_type:3 local_bound | "
         "input:0 weight:1 bias:2 input_zp:0 weight_zp:1 -> 2",
         types},
        transpose_conv2d}},
      {"MATMUL",
       {{"A:0 B:0 A_zp:0 B_zp:0 -> 1",
         "i8 i32, i16 i48, f8e4m3 f16, f8e5m2 f16, f16 f16, f16 f32, bf16 f32, f32 f32"},
        matmul}},
  };
}

} // namespace sennit::import::tosa
