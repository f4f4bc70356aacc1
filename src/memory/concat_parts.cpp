#include "memory/concat_parts.hpp"

#include <algorithm>
#include <span>

namespace sennit::memory {
namespace {

using graph::Concat;
using graph::Graph;
using graph::NodeId;
using graph::NodeIds;
using Operands = std::span<const NodeId>;

/// A tensor that equals the first `count` of some operands, joined.
struct Match {
  NodeId tensor = 0;
  size_t count = 0;
};

Match match_split(const Graph& graph, Operands operands, size_t axis) {
  Size covered = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const graph::Node& node = graph[operands[i]];
    const auto* slice = node.as<graph::Slice>();
    if (slice == nullptr || slice->axis != axis || slice->step != 1 ||
        !slice->start.always_equals(covered) || node.operands != graph[operands[0]].operands) {
      break;
    }
    covered += node.type.shape[axis];
    if (covered.always_equals(graph[node.operands[0]].type.shape[axis])) {
      return {node.operands[0], i + 1};
    }
  }
  return {};
}

Match match_concat(const Graph& graph, Operands operands, size_t axis, const NodeIds& candidates) {
  Match best;
  for (const NodeId candidate : candidates) {
    const NodeIds& inner = graph[candidate].operands;
    if (graph[candidate].as<Concat>()->axis == axis && inner.size() > best.count &&
        inner.size() <= operands.size() &&
        std::ranges::equal(inner, operands.first(inner.size()))) {
      best = {candidate, inner.size()};
    }
  }
  return best;
}

} // namespace

std::vector<std::vector<ConcatPart>> find_concat_parts(const Graph& graph, bool merge) {
  std::vector<std::vector<ConcatPart>> parts(graph.size());
  std::vector<NodeIds> concats_starting_with(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto* concat = graph[id].as<Concat>();
    if (concat == nullptr) {
      continue;
    }
    const Operands operands = graph[id].operands;
    Size start = 0;
    for (size_t first = 0; first < operands.size();) {
      const Operands rest = operands.subspan(first);
      Match match{rest[0], 1};
      if (merge) {
        match = std::ranges::max(
            {match, match_concat(graph, rest, concat->axis, concats_starting_with[rest[0]]),
             match_split(graph, rest, concat->axis)},
            {}, &Match::count);
      }
      parts[id].push_back({match.tensor, start, first, match.count});
      start += graph[match.tensor].type.shape[concat->axis];
      first += match.count;
    }
    concats_starting_with[operands[0]].push_back(id);
  }
  return parts;
}

} // namespace sennit::memory
