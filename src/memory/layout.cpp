#include "memory/layout.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <limits>

namespace sennit::memory {
namespace {

using graph::Node;
using graph::NodeId;

Axes channels_last() {
  return {0, 2, 3, 1};
}

/// Axes that have no stride, being single or broadcast, count as outermost.
Axes order_of(const View& view) {
  const auto weight = [&](size_t axis) {
    return view.step(axis) == 0 ? std::numeric_limits<int64_t>::max()
                                : magnitude(view.step(axis)).nominal();
  };
  Axes order = identity_order(view.rank());
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return weight(a) > weight(b); });
  return order;
}

/// An axis that only the concat creates goes just inside the one before it, so that a reshape can
/// merge the two into a plain stride.
Axes order_for_concat(const View& operand, size_t axis) {
  Axes order = order_of(operand);
  if (axis > 0 && operand.extent(axis) == 1) {
    std::erase(order, axis);
    order.insert(std::ranges::find(order, axis - 1) + 1, axis);
  }
  return order;
}

/// How many different elements the view reaches.
int64_t footprint(const View& view) {
  Size count = 1;
  for (const Factors& factors : view.axes) {
    for (const Factor& factor : factors) {
      count *= factor.stride == 0 ? Size(1) : factor.extent;
    }
  }
  return count.nominal();
}

class OrderFinder {
public:
  explicit OrderFinder(const graph::Graph& graph) : graph_(graph) {}

  Axes visit(const Node& node) {
    views_.push_back(natural_view(node));
    const bool owns_memory = node.is_computed() || node.is<graph::Concat>();
    return owns_memory ? choose_order(node) : order_of(views_.back());
  }

private:
  /// The view that the node would have if every tensor had a buffer to itself.
  View natural_view(const Node& node) const {
    if (const auto* constant = node.as<graph::Constant>()) {
      return constant->view;
    }
    if (node.is_view()) {
      return apply_view(node, views_[node.operands[0]]).value_or(View::dense(node.type.shape));
    }
    return View::dense(node.type.shape, choose_order(node));
  }

  Axes choose_order(const Node& node) const {
    Axes row_major = identity_order(node.type.shape.size());
    if (node.is<graph::Convolution, graph::Pool>()) {
      return window_order(node);
    }
    if (node.is<graph::SeparableConvolution>()) {
      return channels_last();
    }
    if (const auto* concat = node.as<graph::Concat>()) {
      return order_for_concat(views_[leading_operand(node)], concat->axis);
    }
    if (node.is<graph::Map>()) {
      return order_of(views_[leading_operand(node)]);
    }
    if (node.is<graph::Reduce, graph::Softmax, graph::Normalize, graph::Resize>()) {
      return order_of(views_[node.operands[0]]);
    }
    if (node.is<graph::MatrixProduct>() && prefers_transposed_product(node)) {
      std::swap(row_major[row_major.size() - 2], row_major.back());
    }
    return row_major;
  }

  /// What works on each channel alone keeps planar maps planar, as does a convolution whose few
  /// outputs would leave vectors of channels almost empty.
  Axes window_order(const Node& node) const {
    constexpr int64_t most_planar_outputs = 3;
    const View& input = views_[node.operands[0]];
    const auto* convolution = node.as<graph::Convolution>();
    const bool mixes_channels =
        convolution != nullptr && !input.extent(1).always_equals(convolution->groups);
    const bool is_planar = input.step(1) != 1 && (input.step(2) == 1 || input.step(3) == 1);
    const bool keeps_channels =
        !mixes_channels && input.extent(1).always_equals(node.type.shape[1]);
    if (keeps_channels && is_planar) {
      return order_of(input);
    }
    return convolution != nullptr && node.type.shape[1].nominal() <= most_planar_outputs
               ? identity_order(4)
               : channels_last();
  }

  /// The operand with the most to read; a constant only if there is no other.
  NodeId leading_operand(const Node& node) const {
    const auto weight = [&](NodeId id) {
      return graph_[id].is<graph::Constant>() ? 0 : footprint(views_[id]);
    };
    return *std::ranges::max_element(node.operands, {}, weight);
  }

  /// Vectors run along the result's innermost axis, and come from the operand that has that axis.
  /// It should be a constant, which is packed ahead of time, or lie that way already.
  bool prefers_transposed_product(const Node& node) const {
    const NodeId a = node.operands[0];
    const NodeId b = node.operands[graph::MatrixProduct::right];
    const size_t columns = node.type.shape.size() - 1;
    if (graph_[b].is<graph::Constant>() || node.type.shape[columns - 1] == 1) {
      return false;
    }
    return graph_[a].is<graph::Constant>() ||
           (views_[b].step(columns) != 1 && views_[a].step(columns - 1) == 1);
  }

  const graph::Graph& graph_;
  std::vector<View> views_;
};

} // namespace

std::vector<Axes> preferred_orders(const graph::Graph& graph) {
  OrderFinder finder(graph);
  std::vector<Axes> orders;
  orders.reserve(graph.size());
  for (const Node& node : graph.nodes) {
    orders.push_back(finder.visit(node));
  }
  return orders;
}

std::optional<View> blocked_view(const Sizes& shape, const Axes& order) {
  if (shape.size() != 4 || order.back() != 1 || !shape[1].is_always_multiple_of(block_channels)) {
    return std::nullopt;
  }
  const Sizes blocks{shape[0], shape[1] / block_channels, block_channels, shape[2], shape[3]};
  return View::dense(blocks, {0, 1, 3, 4, 2}).reshaped(shape);
}

std::string describe_layout(const View& view) {
  Axes order = order_of(view);
  std::erase_if(order, [&](size_t axis) { return view.axes[axis].empty(); });
  if (view.rank() == 4 && view.step(1) == 1) {
    return view.axes[1].size() > 1 ? "blocked16" : "channels-last";
  }
  return std::ranges::is_sorted(order) ? "row-major" : text("axes ", join(order, ","));
}

} // namespace sennit::memory
