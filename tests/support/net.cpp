#include "support/net.hpp"

#include "kernel/math.hpp"

#include <cmath>

namespace sennit::test {

using kernel::Exprs;

NodeId Net::weights(const Shape& shape, int64_t terms, ElementType element) {
  constexpr uint32_t first_seed = 1000;
  return constant(varied({element, shape}, first_seed + constants_++, 1 / std::sqrt(terms)));
}

NodeId Net::named(const std::string& name, const std::function<NodeId()>& make) {
  set_name(name);
  const NodeId id = make();
  set_name("");
  return id;
}

NodeId Net::convolve(NodeId x, int64_t outputs, int64_t taps) {
  const int64_t channels = shape(x)[1];
  return convolution(x, weights({outputs, channels, taps, taps}, channels * taps * taps),
                     same_window(taps));
}

NodeId Net::max_pool(NodeId x, int64_t taps) {
  return pool(x, same_window(taps), graph::Reducer::maximum);
}

NodeId Net::plus(NodeId a, NodeId b) {
  return map("add", {a, b}, [](const Exprs& x) { return x[0] + x[1]; });
}

NodeId Net::times(NodeId a, NodeId b) {
  return map("multiply", {a, b}, [](const Exprs& x) { return x[0] * x[1]; });
}

NodeId Net::sigmoid(NodeId x) {
  return map("sigmoid", {x}, [](const Exprs& values) { return kernel::sigmoid(values[0]); });
}

NodeId Net::leaky(NodeId x) {
  return map("leaky", {x}, [](const Exprs& values) {
    const kernel::Expr value = values[0];
    return value.builder->branch(value < 0, [&] { return value * 0.5; }, [&] { return value; });
  });
}

std::pair<NodeId, NodeId> Net::split(NodeId x, size_t axis, Size count) {
  return {slice(x, axis, 0, count), slice(x, axis, count, shape(x)[axis] - count)};
}

graph::Window same_window(int64_t taps) {
  const graph::WindowAxis axis{.taps = taps, .pad_before = taps / 2, .pad_after = (taps - 1) / 2};
  return {axis, axis};
}

Tensors inputs_for(const Graph& graph) {
  Tensors inputs;
  for (const NodeId id : graph.inputs) {
    inputs.push_back(varied(graph[id].type, inputs.size()));
  }
  return inputs;
}

} // namespace sennit::test
