#include "optimize/hoist_maps.hpp"

#include "optimize/chain.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

/// Each map that moves has the views built anew, so maps and views in turn would take quadratic
/// time.
constexpr size_t most_views = 16;

/// Whether only maps read the value, through views that nothing else reads.
bool feeds_only_maps(const graph::Graph& graph, const Readers& readers, NodeId id) {
  const auto is_map = [&](NodeId reader) { return graph[reader].is<graph::Map>(); };
  if (readers.is_output(id) || !std::ranges::all_of(readers.of(id), is_map)) {
    return false;
  }
  while (graph[id].is<graph::Reshape, graph::Transpose>()) {
    id = graph[id].operands[0];
    if (!readers.is_private(id)) {
      return false;
    }
  }
  return true;
}

} // namespace

std::optional<graph::Graph> hoist_maps(const graph::Graph& graph, graph::Folder& folder) {
  const Readers readers(graph);
  const auto rule = [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
    if (!graph[id].is<graph::Map>()) {
      return std::nullopt;
    }
    graph::Builder& builder = rewriter.builder();
    // Fusion picks the latest operator as a group's anchor, so follow the same one.
    std::optional<Chain> latest;
    for (const NodeId operand : graph[id].operands) {
      const Chain chain = chain_under(builder, rewriter[operand]);
      if (builder[chain.base].can_absorb_maps() && feeds_only_maps(graph, readers, operand) &&
          (!latest || chain.base > latest->base)) {
        latest = chain;
      }
    }
    if (!latest || latest->views.empty() || latest->views.size() > most_views) {
      return std::nullopt;
    }
    Node map = rewriter.translate(graph[id]);
    for (NodeId& operand : map.operands) {
      operand = undo(builder, *latest, operand);
    }
    map.type.shape = builder.shape(latest->base);
    return redo(builder, *latest, builder.add(std::move(map)));
  };
  return Rewriter::apply(graph, folder, rule);
}

} // namespace sennit::optimize
