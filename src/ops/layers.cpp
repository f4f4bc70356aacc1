// Bias and average pooling, in terms of maps and sums.
#include "ops/layers.hpp"

#include "base/limits.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <span>

namespace sennit::ops {
namespace {

using graph::NodeId;
using kernel::Exprs;

/// The divisor of each window along one axis, or a single one if they are all equal.
Tensor count_taps(const graph::WindowAxis& axis, const graph::WindowAxis& counted, int64_t input) {
  const int64_t outputs = graph::output_extent(axis, input);
  limits::generated_elements.check(outputs);
  const Tensor tensor(ElementType::f32, {outputs});
  const std::span counts = tensor.values<float>();
  for (int64_t output = 0; output < outputs; ++output) {
    throw_if_stopped();
    counts[output] = static_cast<float>(
        graph::taps_within(axis, output, -counted.pad_before, input + counted.pad_after));
  }
  const bool are_equal = outputs > 0 && std::ranges::count(counts, counts.front()) == outputs;
  return are_equal ? Tensor::borrow({ElementType::f32, {1}}, counts.data()).clone() : tensor;
}

/// The outer product of the divisors along each spatial axis.
Tensor window_sizes(const Shape& input, const graph::Window& window, const graph::Window& counted) {
  Tensor sizes = count_taps(window[0], counted[0], input[2]);
  for (size_t axis = 1; axis < window.size(); ++axis) {
    const Tensor counts = count_taps(window[axis], counted[axis], input[2 + axis]);
    Shape shape = sizes.shape();
    shape.push_back(counts.size());
    limits::generated_elements.check(element_count(shape));
    const Tensor products(ElementType::f32, shape);
    auto next = products.values<float>().begin();
    for (const float size : sizes.values<float>()) {
      throw_if_stopped();
      next = std::ranges::transform(counts.values<float>(), next, [size](float count) {
               return size * count;
             }).out;
    }
    sizes = products;
  }
  return sizes;
}

} // namespace

NodeId along_channels(graph::Builder& builder, NodeId vector, size_t rank) {
  Shape shape(rank, 1);
  shape[1] = element_count(builder.shape(vector));
  return builder.reshape(vector, shape);
}

NodeId add_bias(graph::Builder& builder, NodeId input, NodeId bias) {
  return builder.map("add", {input, bias}, [](const Exprs& x) { return x[0] + x[1]; });
}

NodeId average_pool(graph::Builder& builder, NodeId input, const graph::Window& window,
                    const graph::Window& counted) {
  const TensorType type = builder.type(input);
  const NodeId sums = builder.pool(builder.widen(input), window, graph::Reducer::sum);
  const NodeId counts = builder.constant(window_sizes(type.shape, window, counted));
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
