// What the passes share: rebuilding a graph node by node, and knowing who reads what.
#pragma once

#include "graph/builder.hpp"

#include <functional>
#include <optional>

namespace sennit::optimize {

using graph::Graph;
using graph::Node;
using graph::NodeId;
using graph::NodeIds;

/// By node, the nodes that read it, each once.
class Readers {
public:
  explicit Readers(const graph::Graph& graph);

  const graph::NodeIds& of(graph::NodeId id) const { return readers_[id]; }
  bool is_output(graph::NodeId id) const { return is_output_[id]; }
  /// Whether one node reads it, and the caller does not.
  bool is_private(graph::NodeId id) const { return of(id).size() == 1 && !is_output(id); }

private:
  std::vector<graph::NodeIds> readers_;
  std::vector<bool> is_output_;
};

/// A new graph in the making, with the counterpart of each old node so far.
class Rewriter {
public:
  /// Gives the counterpart of an old node, or nothing to have it copied.
  using Rule = std::function<std::optional<graph::NodeId>(Rewriter&, graph::NodeId old)>;

  /// Offers each node to `rule`, in order. Nodes that end up unread are dropped. Gives nothing if
  /// the rule took none, and copies nothing until the rule asks for the new graph.
  static std::optional<graph::Graph> apply(const graph::Graph& graph, graph::Folder& folder,
                                           const Rule& rule);

  /// Likewise, with a rule that gives the counterparts of all the results of a control node.
  using ResultsRule = std::function<std::optional<graph::NodeIds>(Rewriter&, graph::NodeId old)>;
  static std::optional<graph::Graph>
  apply_to_results(const graph::Graph& graph, graph::Folder& folder, const ResultsRule& rule);

  graph::Builder& builder();
  graph::NodeId operator[](graph::NodeId old);
  graph::NodeIds operator[](const graph::NodeIds& old);
  /// An old node with its operands' counterparts.
  graph::Node translate(const graph::Node& old);

private:
  Rewriter(const graph::Graph& graph, graph::Folder& folder) : graph_(graph), builder_(folder) {}

  /// Copies the nodes that the rule has passed over.
  void catch_up();

  const graph::Graph& graph_;
  graph::Builder builder_;
  graph::NodeIds counterparts_;
  /// The old node on offer.
  graph::NodeId next_ = 0;
};

/// Adds the names of `other`, and of what was fused into it, to those fused into `node`.
void note_fused(graph::Node& node, const graph::Node& other);

} // namespace sennit::optimize
