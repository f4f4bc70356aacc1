// A graph builder with the layers that tests use again and again.
#pragma once

#include "evaluate/fold.hpp"
#include "graph/builder.hpp"
#include "support/tensors.hpp"

namespace sennit::test {

using graph::Graph;
using graph::NodeId;
using graph::NodeIds;

/// Its layers keep values at about the size that they had.
class Net : public graph::Builder {
public:
  Net() : Builder(graph::uncached_folder()) {}

  NodeId floats(const Shape& shape) { return input({f32, shape}); }
  /// A constant that differs from every other one, for a sum of `terms` products.
  NodeId weights(const Shape& shape, int64_t terms = 1, ElementType element = f32);
  NodeId number(double value) { return scalar(Scalar::from_double(f32, value)); }
  /// Gives the model's name to a node that was just made by `make`.
  NodeId named(const std::string& name, const std::function<NodeId()>& make);

  // Square windows, padded so that the map keeps its size.
  NodeId convolve(NodeId x, int64_t outputs, int64_t taps = 1);
  NodeId max_pool(NodeId x, int64_t taps = 3);

  NodeId plus(NodeId a, NodeId b);
  NodeId times(NodeId a, NodeId b);
  NodeId sigmoid(NodeId x);
  /// Branches, and is exact.
  NodeId leaky(NodeId x);

  /// The first `count` elements along the axis, and the rest.
  std::pair<NodeId, NodeId> split(NodeId x, size_t axis, Size count);

private:
  uint32_t constants_ = 0;
};

graph::Window same_window(int64_t taps);

/// `varied` values for each input of the graph.
Tensors inputs_for(const Graph& graph);

} // namespace sennit::test
