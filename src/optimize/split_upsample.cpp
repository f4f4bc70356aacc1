#include "optimize/split_upsample.hpp"

#include "optimize/match.hpp"
#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Builder;

/// Whether a table of indices takes each of `inputs` in turn, equally often.
bool repeats_evenly(const graph::Graph& graph, NodeId table, Size inputs) {
  if (!graph[table].is<graph::Constant>() || graph[table].has_open_sizes()) {
    const Node& spread = graph[beneath_reshapes(graph, table)];
    return spread.is<graph::Broadcast>() &&
           graph[beneath_reshapes(graph, spread.operands[0])].is<graph::Iota>() &&
           graph[spread.operands[0]].type.shape == Sizes{inputs, 1};
  }
  const Tensor indices = graph[table].as<graph::Constant>()->dense();
  const std::span<int32_t> values = indices.values<int32_t>();
  const int64_t count = std::ssize(values);
  bool is_even = !inputs.is_open() && count % inputs == 0;
  for (int64_t i = 0; is_even && i < count; ++i) {
    is_even = values[i] == i / (count / inputs);
  }
  return is_even;
}

/// Repeats each pixel until the rows and columns are those of `shape`.
NodeId upsampled(Builder& builder, NodeId input, const Sizes& shape) {
  const Sizes low = builder.shape(input);
  const NodeId spread = builder.reshape(input, {low[0], low[1], low[2], 1, low[3], 1});
  const Sizes repeated{low[0], low[1], low[2], shape[2] / low[2], low[3], shape[3] / low[3]};
  return builder.reshape(builder.broadcast(spread, repeated), shape);
}

NodeId sum(Builder& builder, NodeId a, NodeId b) {
  return builder.map("add", {a, b}, [](const kernel::Exprs& x) { return x[0] + x[1]; });
}

class Splitter {
public:
  explicit Splitter(const graph::Graph& graph) : graph_(graph), readers_(graph) {}

  std::optional<NodeId> rewrite(Rewriter& rewriter, NodeId id) {
    const Node& node = graph_[id];
    if (node.is<graph::Map>()) {
      return map_at_low_resolution(rewriter, id);
    }
    if (!is_pointwise_convolution(node) || node.as<graph::Convolution>()->groups != 1 ||
        !readers_.is_private(node.operands[0])) {
      return std::nullopt;
    }
    const Node& input = graph_[node.operands[0]];
    const auto* concat = input.as<graph::Concat>();
    const NodeIds parts =
        concat != nullptr && concat->axis == 1 ? input.operands : NodeIds{node.operands[0]};
    if (std::ranges::none_of(parts, [&](NodeId part) { return is_upsampling(part); })) {
      return std::nullopt;
    }
    return convolve_parts(rewriter, id, parts);
  }

private:
  bool is_upsampling(NodeId id) const {
    const Node& node = graph_[id];
    if (!node.is<graph::Resize>() || node.operands.size() != 3 || !readers_.is_private(id)) {
      return false;
    }
    const Sizes& low = graph_[node.operands[0]].type.shape;
    return low != node.type.shape &&
           repeats_evenly(graph_, node.operands[graph::Resize::row_indices], low[2]) &&
           repeats_evenly(graph_, node.operands[graph::Resize::column_indices], low[3]);
  }

  /// The convolution at the full resolution comes last, so that the sum fuses into it.
  NodeId convolve_parts(Rewriter& rewriter, NodeId id, const NodeIds& parts) {
    Builder& builder = rewriter.builder();
    const Node& node = graph_[id];
    const auto convolve = [&](NodeId input, NodeId weights) {
      return builder.convolution(input, weights, graph::Window(2), 1,
                                 node.as<graph::Convolution>()->exact_sum);
    };
    NodeIds terms;
    NodeIds other_inputs;
    NodeIds other_weights;
    Size start = 0;
    for (const NodeId part : parts) {
      const Size channels = graph_[part].type.shape[1];
      const NodeId weights =
          builder.slice(rewriter[node.operands[graph::Convolution::weights]], 1, start, channels);
      start += channels;
      if (!is_upsampling(part)) {
        other_inputs.push_back(rewriter[part]);
        other_weights.push_back(weights);
        continue;
      }
      const NodeId low = convolve(rewriter[graph_[part].operands[0]], weights);
      terms.push_back(upsampled(builder, low, node.type.shape));
      if (parts.size() == 1) {
        low_resolution_[id] = low;
      }
    }
    if (!other_inputs.empty()) {
      terms.push_back(convolve(builder.concat(other_inputs, 1), builder.concat(other_weights, 1)));
    }
    NodeId total = terms.back();
    terms.pop_back();
    for (const NodeId term : terms) {
      total = sum(builder, total, term);
    }
    return total;
  }

  std::optional<NodeId> map_at_low_resolution(Rewriter& rewriter, NodeId id) {
    Builder& builder = rewriter.builder();
    std::optional<Sizes> shape;
    for (const NodeId operand : graph_[id].operands) {
      if (is_per_channel(graph_[operand])) {
        continue;
      }
      const auto low = low_resolution_.find(operand);
      if (low == low_resolution_.end() || (shape && shape != builder.shape(low->second))) {
        return std::nullopt;
      }
      shape = builder.shape(low->second);
    }
    if (!shape) {
      return std::nullopt;
    }
    Node map = graph_[id];
    map.type.shape = *shape;
    for (NodeId& operand : map.operands) {
      operand = low_resolution_.contains(operand)
                    ? low_resolution_[operand]
                    : builder.slice(builder.slice(rewriter[operand], 2, 0, (*shape)[2]), 3, 0,
                                    (*shape)[3]);
    }
    low_resolution_[id] = builder.add(std::move(map));
    return upsampled(builder, low_resolution_[id], graph_[id].type.shape);
  }

  const graph::Graph& graph_;
  Readers readers_;
  /// By old node whose counterpart is an upsampled view, the new node that it repeats.
  std::map<NodeId, NodeId> low_resolution_;
};

} // namespace

std::optional<graph::Graph> split_upsample(const graph::Graph& graph, graph::Folder& folder) {
  Splitter splitter(graph);
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) { return splitter.rewrite(rewriter, id); });
}

} // namespace sennit::optimize
