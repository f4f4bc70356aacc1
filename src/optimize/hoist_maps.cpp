#include "optimize/hoist_maps.hpp"

#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Node;
using graph::NodeId;
using graph::NodeIds;

/// Reshapes and transposes, from the last applied to the first, and the tensor beneath them.
struct Chain {
  NodeIds views;
  NodeId base = 0;
};

Chain chain_under(const graph::Builder& builder, NodeId id) {
  Chain chain{{}, id};
  for (; builder[chain.base].is<graph::Reshape, graph::Transpose>();
       chain.base = builder[chain.base].operands[0]) {
    chain.views.push_back(chain.base);
  }
  return chain;
}

NodeId undo(graph::Builder& builder, const Chain& chain, NodeId id) {
  for (const NodeId view : chain.views) {
    const auto* transpose = builder[view].as<graph::Transpose>();
    id = transpose != nullptr ? builder.transpose(id, inverse(transpose->permutation))
                              : builder.reshape(id, builder.shape(builder[view].operands[0]));
  }
  return id;
}

NodeId redo(graph::Builder& builder, const Chain& chain, NodeId id) {
  for (auto view = chain.views.rbegin(); view != chain.views.rend(); ++view) {
    Node node = builder[*view];
    node.operands = {id};
    node.type.element = builder.type(id).element;
    id = builder.add(std::move(node));
  }
  return id;
}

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

graph::Graph hoist_maps(const graph::Graph& graph, graph::FoldCache* cache) {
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
      if (builder[chain.base].is_computed() && feeds_only_maps(graph, readers, operand) &&
          (!latest || chain.base > latest->base)) {
        latest = chain;
      }
    }
    if (!latest || latest->views.empty()) {
      return std::nullopt;
    }
    Node map = rewriter.translate(graph[id]);
    for (NodeId& operand : map.operands) {
      operand = undo(builder, *latest, operand);
    }
    map.type.shape = builder.shape(latest->base);
    return redo(builder, *latest, builder.add(std::move(map)));
  };
  return Rewriter::apply(graph, cache, rule);
}

} // namespace sennit::optimize
