// Bias and average pooling, in terms of maps and sums.
#include "ops/layers.hpp"

#include "ops/tensors.hpp"

#include <algorithm>
#include <span>

namespace sennit::ops {
namespace {

using graph::NodeId;
using kernel::Exprs;

/// The divisor of each window along one axis, or a single one if they are all equal.
NodeId count_taps(graph::Builder& builder, const graph::WindowAxis& axis,
                  const graph::WindowAxis& counted, Size input) {
  const Size outputs = graph::output_extent(axis, input);
  const Size end = input + counted.pad_after;
  if (axis.pad_before <= counted.pad_before &&
      (axis.pad_after <= counted.pad_after ||
       (outputs - 1) * axis.stride - axis.pad_before + axis.span() <= end)) {
    return builder.reshape(builder.size(axis.taps), {1});
  }
  return builder.map(
      "count_taps", {positions(builder, outputs), builder.size(end)}, [&](const Exprs& x) {
        const auto taps_before = [&](kernel::Operand position) {
          const Expr distance = position - (x[0] * axis.stride - axis.pad_before);
          return minimum((maximum(distance, 0) + (axis.dilation - 1)) / axis.dilation, axis.taps);
        };
        return taps_before(x[1]) - taps_before(-counted.pad_before);
      });
}

/// The outer product of the divisors along each spatial axis.
NodeId window_sizes(graph::Builder& builder, const Sizes& input, const graph::Window& window,
                    const graph::Window& counted) {
  NodeId sizes = count_taps(builder, window[0], counted[0], input[2]);
  for (size_t axis = 1; axis < window.size(); ++axis) {
    sizes = product_of(builder, with_axis(builder, sizes, axis),
                       count_taps(builder, window[axis], counted[axis], input[2 + axis]));
  }
  return sizes;
}

} // namespace

NodeId along_channels(graph::Builder& builder, NodeId vector, size_t rank) {
  Sizes shape(rank, 1);
  shape[1] = volume(builder.shape(vector));
  return builder.reshape(vector, shape);
}

NodeId add_bias(graph::Builder& builder, NodeId input, NodeId bias) {
  return builder.map("add", {input, bias}, [](const Exprs& x) { return x[0] + x[1]; });
}

NodeId average_pool(graph::Builder& builder, NodeId input, const graph::Window& window,
                    const graph::Window& counted) {
  const SizedType type = builder.type(input);
  const NodeId sums = builder.pool(builder.widen(input), window, graph::Reducer::sum);
  const NodeId counts = window_sizes(builder, type.shape, window, counted);
  const NodeId sizes = builder.convert(counts, builder[sums].type.element);
  const NodeId averages =
      builder.map("divide", {sums, sizes}, [](const Exprs& x) { return x[0] / x[1]; });
  return builder.convert(averages, type.element);
}

graph::Window unpadded(graph::Window window) {
  for (graph::WindowAxis& axis : window) {
    axis.pad_before = 0;
    axis.pad_after = 0;
  }
  return window;
}

} // namespace sennit::ops
