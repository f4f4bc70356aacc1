#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {

using graph::Node;
using graph::NodeId;
using graph::NodeIds;

Readers::Readers(const graph::Graph& graph) : readers_(graph.size()), is_output_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].all_operands()) {
      if (readers_[operand].empty() || readers_[operand].back() != id) {
        readers_[operand].push_back(id);
      }
    }
  }
  for (const NodeId output : graph.outputs) {
    is_output_[output] = true;
  }
}

graph::Graph Rewriter::apply(const graph::Graph& graph, graph::FoldCache* cache, const Rule& rule) {
  Rewriter rewriter(cache);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    rewriter.builder_.set_name(node.name);
    std::optional<NodeId> counterpart =
        node.is<graph::Input>() ? rewriter.builder_.input(node.type) : rule(rewriter, id);
    rewriter.counterparts_.push_back(counterpart ? *counterpart
                                                 : rewriter.builder_.add(rewriter.translate(node)));
  }
  return rewriter.builder_.finish(rewriter[graph.outputs]);
}

NodeIds Rewriter::operator[](const NodeIds& old) const {
  NodeIds translated;
  for (const NodeId id : old) {
    translated.push_back(counterparts_[id]);
  }
  return translated;
}

Node Rewriter::translate(const Node& old) const {
  Node node = old;
  node.operands = (*this)[old.operands];
  node.prologue.operands = (*this)[old.prologue.operands];
  node.epilogue.operands = (*this)[old.epilogue.operands];
  return node;
}

void note_fused(Node& node, const Node& other) {
  const auto note = [&](const std::string& name) {
    if (name != node.name && std::ranges::count(node.fused, name) == 0) {
      node.fused.push_back(name);
    }
  };
  note(other.name);
  std::ranges::for_each(other.fused, note);
}

} // namespace sennit::optimize
