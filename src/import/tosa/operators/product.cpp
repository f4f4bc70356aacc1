// The convolutions and the matrix product. Floats are summed in f32, which is at least as exact as
// any accumulator that TOSA offers, and are rounded once, after the bias.
#include "base/limits.hpp"
#include "import/tosa/operators.hpp"
#include "ops/layers.hpp"
#include "ops/sums.hpp"
#include "ops/transposed_convolution.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

/// Beyond this, a step for each phase of a transposed convolution costs more than it saves.
constexpr int64_t most_phases = 16;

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

/// Along one axis of a transposed convolution, neighbouring phases that have equally many taps.
struct Phases {
  int64_t count = 0;
  /// [count, taps]: the weights that each phase takes, last first.
  Tensor picks;
  graph::WindowAxis window;
};

std::vector<Phases> group_phases(const graph::WindowAxis& whole) {
  const int64_t longer = whole.taps % whole.stride;
  const int64_t most_taps = divide_up(whole.taps, whole.stride);
  std::vector<Phases> groups;
  const auto add = [&](int64_t first, int64_t end, int64_t taps) {
    Integers picks;
    for (int64_t i = 0; i < (end - first) * taps; ++i) {
      picks.push_back(first + i / taps + (taps - 1 - i % taps) * whole.stride);
    }
    if (first < end) {
      groups.push_back({end - first,
                        table_of(picks, {end - first, taps}),
                        {taps, 1, 1, taps - 1, most_taps - 1}});
    }
  };
  add(0, longer, most_taps);
  add(longer, whole.stride, whole.taps / whole.stride);
  return groups;
}

/// One convolution with the phases among its outputs, giving [N, O, row, phase, column, phase].
NodeId convolve_phases(const Layer& layer, const Phases& rows, const Phases& columns) {
  Builder& builder = layer.call.builder();
  const Shape shape{layer.shape[0],
                    rows.count,
                    columns.count,
                    layer.filters[0],
                    layer.shape[1] + rows.window.pad_after,
                    layer.shape[2] + columns.window.pad_after};
  const Scalar zero{sum_element(builder[layer.input.node].type.element), 0};
  NodeId sums = builder.broadcast(builder.scalar(zero), shape);
  if (rows.window.taps > 0 && columns.window.taps > 0) {
    NodeId weights = builder.gather(layer.weights.node, builder.constant(columns.picks), 2);
    weights = builder.gather(weights, builder.constant(rows.picks), 1);
    weights = builder.reshape(
        builder.transpose(weights, {1, 3, 0, 5, 2, 4}),
        {shape[1] * shape[2] * shape[3], layer.filters[3], rows.window.taps, columns.window.taps});
    const NodeId maps = channels_first(builder, layer.input.node);
    sums = builder.reshape(layer.sum(maps, weights, {rows.window, columns.window}), shape);
  }
  return builder.transpose(sums, {0, 3, 4, 1, 5, 2});
}

/// The sums of a transposed convolution in at most four steps, whatever its stride.
NodeId convolve_grouped_phases(const Layer& layer, const graph::Window& window,
                               const Shape& extents) {
  Builder& builder = layer.call.builder();
  NodeIds bands;
  for (const Phases& rows : group_phases(window[0])) {
    NodeIds parts;
    for (const Phases& columns : group_phases(window[1])) {
      parts.push_back(convolve_phases(layer, rows, columns));
    }
    bands.push_back(builder.concat(parts, 5));
  }
  NodeId sums = builder.concat(bands, 3);
  const Shape all = builder.shape(sums);
  sums = builder.reshape(sums, {all[0], all[1], all[2] * all[3], all[4] * all[5]});
  for (size_t i = 0; i < 2; ++i) {
    const int64_t after = extents[i] + window[i].pad_before - builder.shape(sums)[2 + i];
    sums = pad(builder, {sums}, 2 + i, -window[i].pad_before, after);
  }
  return sums;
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
    limits::window_reach.check(std::max({taps, stride[i], pad[2 * i], pad[2 * i + 1]}));
    const int64_t last = checked_multiply(layer.shape[1 + i] - 1, stride[i]);
    extents.push_back(
        checked_add(checked_add(last, taps), checked_add(pad[2 * i], pad[2 * i + 1])));
    require(extents.back() > 0, "'out_pad' crops the whole result");
    window.push_back({taps, stride[i], 1, -pad[2 * i]});
  }
  if (stride[0] * stride[1] > most_phases) {
    return {channels_last(builder, layer.finish(convolve_grouped_phases(layer, window, extents)))};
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
