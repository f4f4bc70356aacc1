#include "optimize/split_maps.hpp"

#include "optimize/chain.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

/// Bounds the recursion on concats of concats.
constexpr int deepest_nesting = 8;

/// The position of the only operand that is not a constant.
std::optional<size_t> only_variable(const Graph& graph, const Node& map) {
  const auto is_variable = [&](NodeId id) { return !graph[id].is<graph::Constant>(); };
  if (std::ranges::count_if(map.operands, is_variable) != 1) {
    return std::nullopt;
  }
  return std::ranges::find_if(map.operands, is_variable) - map.operands.begin();
}

/// By node, how deeply concats nest in its counterpart, if a map of it would vanish into all the
/// parts. Otherwise 0.
std::vector<int> nesting_of_parts(const Graph& graph, const Readers& readers) {
  std::vector<int> nesting(graph.size());
  const auto absorbs_a_map = [&](NodeId part) {
    const Chain chain = chain_under(graph, part);
    const bool has_kernel = graph[chain.base].can_absorb_maps() && nesting[chain.base] == 0;
    return graph[part].is<graph::Constant>() ||
           (is_private(readers, chain) && (has_kernel || nesting[part] > 0));
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.is<graph::Concat>() && std::ranges::all_of(node.operands, absorbs_a_map)) {
      // A part that is listed twice would be mapped twice.
      NodeIds parts = node.operands;
      std::ranges::sort(parts);
      const bool repeats = std::ranges::adjacent_find(parts) != parts.end();
      for (const NodeId part : parts) {
        nesting[id] = std::max(nesting[id], (repeats ? deepest_nesting : nesting[part]) + 1);
      }
      nesting[id] = nesting[id] <= deepest_nesting ? nesting[id] : 0;
    } else if (const auto variable = only_variable(graph, node);
               variable && node.is<graph::Map>()) {
      const NodeId operand = node.operands[*variable];
      nesting[id] = readers.is_private(operand) ? nesting[operand] : 0;
    }
  }
  return nesting;
}

NodeId map_parts(graph::Builder& builder, const Node& map, size_t variable) {
  const Node joined = builder[map.operands[variable]];
  const auto* concat = joined.as<graph::Concat>();
  if (concat == nullptr) {
    return builder.add(map);
  }
  NodeIds results;
  Size start = 0;
  for (const NodeId part : joined.operands) {
    Node piece = map;
    piece.type.shape = builder.shape(part);
    const Size extent = piece.type.shape[concat->axis];
    for (size_t i = 0; i < map.operands.size(); ++i) {
      piece.operands[i] =
          i == variable ? part : builder.slice(map.operands[i], concat->axis, start, extent);
    }
    results.push_back(map_parts(builder, piece, variable));
    start += extent;
  }
  return builder.add({*concat, results, map.type, joined.name});
}

} // namespace

std::optional<Graph> split_maps(const Graph& graph, graph::Folder& folder) {
  const std::vector<int> nesting = nesting_of_parts(graph, Readers(graph));
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        const std::optional<size_t> variable = only_variable(graph, graph[id]);
        if (!variable || !graph[id].is<graph::Map>() || nesting[id] == 0) {
          return std::nullopt;
        }
        return map_parts(rewriter.builder(), rewriter.translate(graph[id]), *variable);
      });
}

} // namespace sennit::optimize
