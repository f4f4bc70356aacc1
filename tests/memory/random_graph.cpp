#include "memory/random_graph.hpp"

#include "base/lists.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

/// Sizes, windows and functions come from small sets, so that most kernels are known already.
class RandomGraph {
public:
  explicit RandomGraph(Random& random) : random_(random) {}

  Graph build(const Sizes& image) {
    values_ = {net_.input({f32, image}), net_.input({f32, image})};
    values_[1] = random_.one_in(4) ? values_[1] : convolution(values_[0]);
    for (int64_t count = random_.between(3, 9); count > 0; --count) {
      const NodeId id = operation(operand());
      if (volume(net_.shape(id)) <= most_elements) {
        values_.push_back(id);
      }
    }
    // A kernel at the end reads what the views before it have made.
    NodeIds outputs{random_.one_in(3) ? values_.back() : net_.leaky(values_.back())};
    while (outputs.size() < random_graph_outputs) {
      outputs.push_back(operand());
    }
    return net_.finish(outputs);
  }

private:
  static constexpr int64_t most_elements = 10000;

  /// Leaning towards the latest values keeps most of the graph alive.
  NodeId operand() {
    const size_t any = random_.below(values_.size());
    return values_[random_.one_in(3) ? values_.size() - 1
                                     : std::max(any, random_.below(values_.size()))];
  }

  /// A value that has the shape of `x`, except perhaps along `free_axis`.
  NodeId partner(NodeId x, std::optional<size_t> free_axis = {}) {
    const Sizes wanted = net_.shape(x);
    NodeIds fitting = values_;
    std::erase_if(fitting, [&](NodeId id) {
      Sizes shape = net_.shape(id);
      if (free_axis && shape.size() == wanted.size()) {
        shape[*free_axis] = wanted[*free_axis];
      }
      return shape != wanted;
    });
    return random_.pick(fitting);
  }

  NodeId operation(NodeId x) {
    using Make = NodeId (RandomGraph::*)(NodeId);
    const auto make = random_.pick<Make>(
        {&RandomGraph::convolution, &RandomGraph::convolution,   &RandomGraph::pool,
         &RandomGraph::map,         &RandomGraph::map,           &RandomGraph::concat,
         &RandomGraph::concat,      &RandomGraph::concat,        &RandomGraph::concat,
         &RandomGraph::split,       &RandomGraph::split,         &RandomGraph::reshape,
         &RandomGraph::reshape,     &RandomGraph::transpose,     &RandomGraph::pad,
         &RandomGraph::broadcast,   &RandomGraph::strided_slice, &RandomGraph::reduce,
         &RandomGraph::softmax,     &RandomGraph::product});
    return (this->*make)(x);
  }

  size_t axis_of(NodeId x) {
    const size_t rank = net_.shape(x).size();
    return rank > 1 && random_.one_in(2) ? 1 : random_.below(rank);
  }

  bool is_feature_map(NodeId x) { return net_.shape(x).size() == 4 && net_.shape(x)[1] <= 64; }

  NodeId convolution(NodeId x) {
    const int64_t outputs = random_.pick({5, 16, 32});
    return is_feature_map(x) ? net_.convolve(x, outputs, random_.pick({1, 1, 3})) : map(x);
  }

  NodeId pool(NodeId x) { return is_feature_map(x) ? net_.max_pool(x, 2) : map(x); }

  NodeId map(NodeId x) { return random_.one_in(3) ? net_.leaky(x) : net_.plus(x, partner(x)); }

  NodeId concat(NodeId x) {
    const size_t axis = axis_of(x);
    NodeIds operands{x};
    for (int64_t count = random_.pick({1, 1, 2}); count > 0; --count) {
      operands.push_back(partner(x, axis));
    }
    return net_.concat(permuted(operands, random_.permutation(operands.size())), axis);
  }

  NodeId split(NodeId x) {
    const size_t axis = axis_of(x);
    const Size extent = net_.shape(x)[axis];
    if (extent <= 1) {
      return x;
    }
    const auto [first, rest] = net_.split(x, axis, random_.one_in(4) ? Size(1) : extent / 2);
    values_.push_back(first);
    return rest;
  }

  /// Merges two neighbouring axes, and may factor them anew.
  NodeId reshape(NodeId x) {
    Sizes shape = net_.shape(x);
    const size_t axis = random_.below(shape.size());
    if (axis + 1 < shape.size() && (shape.size() > 3 || random_.one_in(3))) {
      shape[axis] *= shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    const int64_t factor = random_.pick({2, 3, 4});
    if (shape[axis] > 0 && shape[axis] % factor == 0) {
      const Size outer = random_.one_in(2) ? Size(factor) : shape[axis] / factor;
      shape[axis] /= outer;
      shape.insert(shape.begin() + axis, outer);
    }
    return net_.reshape(x, shape);
  }

  NodeId transpose(NodeId x) {
    return net_.transpose(x, random_.permutation(net_.shape(x).size()));
  }

  NodeId pad(NodeId x) {
    const size_t axis = random_.below(net_.shape(x).size());
    const int64_t before = random_.between(0, 1);
    return net_.pad(x, axis, before, 1, net_.number(random_.one_in(2) ? 0 : 0.25));
  }

  NodeId broadcast(NodeId x) {
    const size_t axis = axis_of(x);
    const Sizes shape = net_.shape(x);
    const Size start = (shape[axis] - 1) * random_.between(0, 2) / 2;
    return shape[axis] > 0 ? net_.broadcast(net_.slice(x, axis, start, 1), shape) : x;
  }

  NodeId strided_slice(NodeId x) {
    const size_t axis = axis_of(x);
    const Size extent = net_.shape(x)[axis];
    const int64_t step = random_.pick({2, 2, -1, -2});
    return net_.slice(x, axis, step > 0 ? Size(0) : max(extent - 1, 0),
                      divide_up(extent, std::abs(step)), step);
  }

  NodeId reduce(NodeId x) { return net_.reduce(x, {axis_of(x)}, graph::Reducer::maximum); }

  NodeId softmax(NodeId x) { return net_.softmax(x, axis_of(x)); }

  /// Of each matrix with its transpose. The softmax keeps the values small.
  NodeId product(NodeId x) {
    const size_t rank = net_.shape(x).size();
    if (rank < 2) {
      return x;
    }
    Axes order = identity_order(rank);
    std::swap(order[rank - 2], order[rank - 1]);
    return net_.matrix_product(net_.softmax(x, rank - 1), net_.transpose(x, order));
  }

  Random& random_;
  Net net_;
  NodeIds values_;
};

} // namespace

Graph random_graph(Random& random, const Sizes& image) {
  return RandomGraph(random).build(image);
}

} // namespace sennit::test
