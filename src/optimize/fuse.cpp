#include "optimize/fuse.hpp"

#include "optimize/groups.hpp"
#include "optimize/round_trips.hpp"

#include <algorithm>
#include <ranges>

namespace sennit::optimize {
namespace {

class Fuser {
public:
  explicit Fuser(const Graph& graph) : graph_(graph), groups_(graph) {}

  std::optional<NodeId> rewrite(Rewriter& rewriter, NodeId id) const {
    const Group* group = groups_.led_by(id);
    if (group == nullptr) {
      const bool stands_alone = graph_[id].can_absorb_maps() && !groups_.holds(id);
      return stands_alone ? std::optional(rewriter.builder().add(with_prologue(rewriter, id)))
                          : std::nullopt;
    }
    const std::optional<NodeId> anchor = group->anchor;
    const graph::FusedMap fused = compose(rewriter, *group, anchor);
    Node node = anchor ? with_prologue(rewriter, *anchor)
                       : Node{graph::Map{fused.function}, fused.operands, {}, graph_[id].name};
    node.type = graph_[id].type;
    node.epilogue = anchor ? fused : graph::FusedMap{};
    note_names(node, *group);
    return rewriter.builder().add(std::move(node));
  }

private:
  /// The group as one function. Its first parameter is `passing`, if given; the other values from
  /// outside are its operands.
  graph::FusedMap compose(Rewriter& rewriter, const Group& group,
                          std::optional<NodeId> passing) const {
    kernel::Builder builder(group.maps.size() == 1 ? function_of(group.maps[0]).name : "fused");
    std::map<NodeId, kernel::Expr> values;
    NodeIds operands;
    if (passing) {
      values[*passing] = builder.parameter({graph_[*passing].type.element});
    }
    for (const NodeId map : std::views::reverse(group.maps)) {
      kernel::Exprs arguments;
      for (const NodeId operand : graph_[map].operands) {
        if (!values.contains(operand)) {
          values[operand] = builder.parameter({graph_[operand].type.element});
          operands.push_back(rewriter[operand]);
        }
        arguments.push_back(values[operand]);
      }
      values[map] = inline_without_round_trips(builder, function_of(map), arguments);
    }
    return {std::make_shared<kernel::Function>(builder.finish({values[group.maps[0]]})), operands};
  }

  const kernel::Function& function_of(NodeId map) const {
    return *graph_[map].as<graph::Map>()->function;
  }

  Node with_prologue(Rewriter& rewriter, NodeId id) const {
    Node node = rewriter.translate(graph_[id]);
    const Group* group = groups_.prologue_of(id);
    if (group == nullptr) {
      return node;
    }
    const NodeIds& first_operands = graph_[group->maps.back()].operands;
    const NodeId passing = *std::ranges::find_if(
        first_operands, [&](NodeId operand) { return !graph_[operand].is<graph::Constant>(); });
    const Sizes& shape = graph_[graph_[id].operands[0]].type.shape;
    node.operands[0] = rewriter.builder().reshape(rewriter[passing], shape);
    node.prologue = compose(rewriter, *group, passing);
    for (NodeId& operand : node.prologue.operands) {
      operand = rewriter.builder().reshape(operand, shape);
    }
    note_names(node, *group);
    return node;
  }

  void note_names(Node& node, const Group& group) const {
    for (const NodeId map : std::views::reverse(group.maps)) {
      note_fused(node, graph_[map]);
    }
  }

  const Graph& graph_;
  Groups groups_;
};

} // namespace

std::optional<Graph> fuse(const Graph& graph, graph::Folder& folder) {
  const Fuser fuser(graph);
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) { return fuser.rewrite(rewriter, id); });
}

} // namespace sennit::optimize
