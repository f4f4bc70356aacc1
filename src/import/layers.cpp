// Bias and average pooling, in terms of maps and sums.
#include "import/layers.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/stop.hpp"

namespace sennit::import {
namespace {

using graph::NodeId;
using kernel::Exprs;

/// The divisor of each window along one axis, or a single one if they are all equal.
std::vector<float> count_taps(const graph::WindowAxis& axis, const graph::WindowAxis& counted,
                              int64_t input) {
  const int64_t outputs = graph::output_extent(axis, input);
  limits::generated_elements.check(outputs);
  std::vector<float> counts(outputs);
  for (int64_t output = 0; output < std::ssize(counts); ++output) {
    throw_if_stopped();
    counts[output] = static_cast<float>(
        graph::taps_within(axis, output, -counted.pad_before, input + counted.pad_after));
  }
  if (!counts.empty() && std::ranges::count(counts, counts.front()) == std::ssize(counts)) {
    counts.resize(1);
  }
  return counts;
}

/// The outer product of the divisors along each spatial axis.
Tensor window_sizes(const Shape& input, const graph::Window& window, const graph::Window& counted) {
  Shape shape;
  std::vector<float> sizes{1};
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const std::vector<float> counts = count_taps(window[axis], counted[axis], input[2 + axis]);
    limits::generated_elements.check(checked_multiply(std::ssize(sizes), std::ssize(counts)));
    std::vector<float> products;
    for (const float size : sizes) {
      for (const float count : counts) {
        products.push_back(size * count);
      }
    }
    sizes = std::move(products);
    shape.push_back(std::ssize(counts));
  }
  Tensor tensor(ElementType::f32, shape);
  std::ranges::copy(sizes, tensor.values<float>().begin());
  return tensor;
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

} // namespace sennit::import
