#include "optimize/fuse.hpp"

#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Graph;
using graph::Node;
using graph::NodeId;
using graph::NodeIds;

/// Keeps the time to compile one kernel bounded, however long a chain of maps is.
constexpr size_t most_maps = 32;

/// Maps that become one function, and the operator whose epilogue that is.
struct Group {
  /// From the last, which gives the result, to the first.
  NodeIds maps;
  std::optional<NodeId> anchor;
};

/// Whether the operator loads each element of its first operand about once, so that computing it
/// on the way is cheaper than a trip through memory.
bool takes_prologue(const Node& node) {
  if (const auto* pool = node.as<graph::Pool>()) {
    return std::ranges::all_of(pool->window, [](auto axis) { return axis.span() <= axis.stride; });
  }
  if (const auto* convolution = node.as<graph::Convolution>()) {
    return convolution->groups == 1;
  }
  return node.is<graph::Reduce, graph::Softmax, graph::Normalize>();
}

class Fuser {
public:
  explicit Fuser(const Graph& graph) : graph_(graph), readers_(graph), leader_(graph.size()) {
    for (NodeId id = graph.size(); id-- > 0;) {
      assign_group(id);
    }
  }

  std::optional<NodeId> rewrite(Rewriter& rewriter, NodeId id) const {
    const auto group = groups_.find(id);
    if (group == groups_.end()) {
      const bool stands_alone = graph_[id].is_computed() && !leader_[id];
      return stands_alone ? std::optional(rewriter.builder().add(with_prologue(rewriter, id)))
                          : std::nullopt;
    }
    const std::optional<NodeId> anchor = group->second.anchor;
    const graph::FusedMap fused = compose(rewriter, group->second, anchor);
    Node node = anchor ? with_prologue(rewriter, *anchor)
                       : Node{graph::Map{fused.function}, fused.operands, {}, graph_[id].name};
    node.type = graph_[id].type;
    node.epilogue = anchor ? fused : graph::FusedMap{};
    note_names(node, group->second);
    return rewriter.builder().add(std::move(node));
  }

private:
  /// The group that holds all of a node's readers, as maps.
  std::optional<NodeId> common_leader(NodeId id) const {
    const NodeIds& readers = readers_.of(id);
    const bool agree = std::ranges::all_of(readers, [&](NodeId reader) {
      return graph_[reader].is<graph::Map>() && leader_[reader] == leader_[readers[0]];
    });
    return agree && !readers.empty() && !readers_.is_output(id) ? leader_[readers[0]]
                                                                : std::nullopt;
  }

  /// Readers come first, so a value that several maps of one group read joins that group too.
  void assign_group(NodeId id) {
    const std::optional<NodeId> leader = common_leader(id);
    if (graph_[id].is<graph::Map>()) {
      leader_[id] = leader && groups_[*leader].maps.size() < most_maps ? *leader : id;
      groups_[*leader_[id]].maps.push_back(id);
    } else if (graph_[id].is_computed() && leader && !groups_[*leader].anchor) {
      leader_[id] = leader;
      groups_[*leader].anchor = id;
    }
  }

  /// The group as one function. Its first parameter is `passing`, if given; the other values from
  /// outside are its operands.
  graph::FusedMap compose(const Rewriter& rewriter, const Group& group,
                          std::optional<NodeId> passing) const {
    kernel::Builder builder(group.maps.size() == 1 ? function_of(group.maps[0]).name : "fused");
    std::map<NodeId, kernel::Expr> values;
    NodeIds operands;
    if (passing) {
      values[*passing] = builder.parameter({graph_[*passing].type.element});
    }
    for (auto map = group.maps.rbegin(); map != group.maps.rend(); ++map) {
      kernel::Exprs arguments;
      for (const NodeId operand : graph_[*map].operands) {
        if (!values.contains(operand)) {
          values[operand] = builder.parameter({graph_[operand].type.element});
          operands.push_back(rewriter[operand]);
        }
        arguments.push_back(values[operand]);
      }
      values[*map] = builder.inline_call(function_of(*map), arguments)[0];
    }
    return {std::make_shared<kernel::Function>(builder.finish({values[group.maps[0]]})), operands};
  }

  const kernel::Function& function_of(NodeId map) const {
    return *graph_[map].as<graph::Map>()->function;
  }

  Node with_prologue(const Rewriter& rewriter, NodeId id) const {
    Node node = rewriter.translate(graph_[id]);
    const NodeId input = graph_[id].operands[0];
    const auto group = groups_.find(input);
    if (group == groups_.end() || group->second.anchor || !takes_prologue(node) ||
        !readers_.is_private(input) || std::ranges::count(graph_[id].operands, input) != 1) {
      return node;
    }
    const NodeIds& first_operands = graph_[group->second.maps.back()].operands;
    const NodeId passing = *std::ranges::find_if(
        first_operands, [&](NodeId operand) { return !graph_[operand].is<graph::Constant>(); });
    node.operands[0] = rewriter[passing];
    node.prologue = compose(rewriter, group->second, passing);
    note_names(node, group->second);
    return node;
  }

  void note_names(Node& node, const Group& group) const {
    for (auto map = group.maps.rbegin(); map != group.maps.rend(); ++map) {
      const std::string& name = graph_[*map].name;
      if (name != node.name && std::ranges::count(node.fused, name) == 0) {
        node.fused.push_back(name);
      }
    }
  }

  const Graph& graph_;
  Readers readers_;
  /// By node, the last map of its group.
  std::vector<std::optional<NodeId>> leader_;
  std::map<NodeId, Group> groups_;
};

} // namespace

Graph fuse(const Graph& graph, graph::FoldCache* cache) {
  const Fuser fuser(graph);
  return Rewriter::apply(
      graph, cache, [&](Rewriter& rewriter, NodeId id) { return fuser.rewrite(rewriter, id); });
}

} // namespace sennit::optimize
