#include "optimize/rewrite.hpp"

#include <algorithm>
#include <utility>

namespace sennit::optimize {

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

std::optional<graph::Graph> Rewriter::apply(const graph::Graph& graph, graph::Folder& folder,
                                            const Rule& rule) {
  Rewriter rewriter(graph, folder);
  bool has_changed = false;
  for (NodeId& id = rewriter.next_; id < graph.size(); ++id) {
    if (graph[id].is<graph::Input>()) {
      continue;
    }
    if (const std::optional<NodeId> counterpart = rule(rewriter, id)) {
      rewriter.counterparts_.push_back(*counterpart);
      has_changed = true;
    }
  }
  if (!has_changed) {
    return std::nullopt;
  }
  graph::Builder& builder = rewriter.builder();
  return builder.finish(builder.adopt_results(graph, rewriter.counterparts_));
}

std::optional<graph::Graph> Rewriter::apply_to_results(const graph::Graph& graph,
                                                       graph::Folder& folder,
                                                       const ResultsRule& rule) {
  // A node's further results follow it directly.
  std::optional<NodeIds> results;
  return apply(graph, folder, [&](Rewriter& rewriter, NodeId id) {
    const auto* result = graph[id].as<graph::Result>();
    if (result == nullptr) {
      results = rule(rewriter, id);
    }
    return results ? std::optional((*results)[result != nullptr ? result->index : 0])
                   : std::nullopt;
  });
}

void Rewriter::catch_up() {
  while (counterparts_.size() < next_) {
    Node node = graph_.nodes[counterparts_.size()];
    node.renumber(counterparts_);
    builder_.set_name(node.name);
    counterparts_.push_back(builder_.add(std::move(node)));
  }
}

graph::Builder& Rewriter::builder() {
  catch_up();
  builder_.set_name(next_ < graph_.size() ? graph_[next_].name : "");
  return builder_;
}

NodeId Rewriter::operator[](NodeId old) {
  catch_up();
  return counterparts_[old];
}

NodeIds Rewriter::operator[](const NodeIds& old) {
  NodeIds translated;
  for (const NodeId id : old) {
    translated.push_back((*this)[id]);
  }
  return translated;
}

Node Rewriter::translate(const Node& old) {
  catch_up();
  Node node = old;
  node.renumber(counterparts_);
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
