// Decides which maps fuse into one function, and which operator runs that function.
#pragma once

#include "optimize/rewrite.hpp"

namespace sennit::optimize {

/// Maps that become one function.
struct Group {
  /// From the last, which gives the result, to the first.
  graph::NodeIds maps;
  /// The operator whose epilogue this is.
  std::optional<graph::NodeId> anchor;
};

class Groups {
public:
  explicit Groups(const graph::Graph& graph);

  /// The group whose last map this is, or null.
  const Group* led_by(graph::NodeId id) const;
  /// Whether the node is a map or an anchor of some group.
  bool holds(graph::NodeId id) const { return leader_[id].has_value(); }
  /// The group that an operator runs as its prologue, or null. A reshape may lie between them.
  const Group* prologue_of(graph::NodeId id) const;

private:
  void assign_all();
  void assign(graph::NodeId id);
  std::optional<graph::NodeId> common_leader(graph::NodeId id) const;
  void trace_sources();
  bool is_better_stored(graph::NodeId id, graph::NodeId leader) const;
  /// Whether the node's kernel treats denormals as the group needs.
  bool can_run(const graph::Node& node, const Group& group) const;
  bool can_be_prologue(const Group& group) const;
  bool only_widens_bytes(const Group& group) const;

  const graph::Graph& graph_;
  Readers readers_;
  std::vector<bool> uses_denormals_;
  /// By node, the last map of its group.
  std::vector<std::optional<graph::NodeId>> leader_;
  /// By node, the latest operator in whose epilogue it could be computed.
  std::vector<std::optional<graph::NodeId>> source_;
  std::map<graph::NodeId, Group> groups_;
};

} // namespace sennit::optimize
