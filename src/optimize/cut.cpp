#include "optimize/cut.hpp"

#include "graph/body.hpp"

#include <algorithm>
#include <map>

namespace sennit::optimize {
namespace {

using graph::Graph;
using graph::Node;
using graph::NodeId;
using graph::NodeIds;

/// A stage, and the control nodes that run after it.
struct Level {
  NodeIds nodes;
  std::vector<graph::Check> checks;
  std::string cause;
  NodeIds control;
};

class Cutter {
public:
  explicit Cutter(const Graph& graph)
      : graph_(graph), is_exported_(graph.size()), counterparts_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      assign(id);
    }
    for (const graph::Check& check : graph.checks) {
      level(first_stage_with(check.offender)).checks.push_back(check);
    }
    for (const NodeId id : graph.outputs) {
      is_exported_[id] = true;
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (is_exported_[id] && is_repeatable(id) && !is_known_outside(id)) {
        level(0).nodes.push_back(id);
      }
    }
  }

  Graph finish() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].is<graph::Input>() || (is_exported_[id] && is_known_outside(id))) {
        copy(id);
      }
    }
    for (const Level& each : levels_) {
      add_stage(each);
      std::ranges::for_each(each.control, [&](NodeId id) { copy(id); });
    }
    for (const auto& [from, to] :
         {std::pair(&graph_.inputs, &cut_.inputs), {&graph_.outputs, &cut_.outputs}}) {
      std::ranges::transform(*from, std::back_inserter(*to),
                             [&](NodeId id) { return counterparts_[id]; });
    }
    return std::move(cut_);
  }

private:
  /// A control node, or a result of one.
  const Node* control_of(NodeId id) const {
    const Node& node = graph_[graph_[id].is<graph::Result>() ? graph_[id].operands[0] : id];
    return node.is_control() ? &node : nullptr;
  }

  /// Whether each stage that reads it has a copy of its own.
  bool is_repeatable(NodeId id) const {
    return graph_[id].is<graph::Constant, graph::SizeList, graph::Iota>();
  }

  /// Whether it needs no stage. A loop's type follows from such a number of rounds.
  bool is_known_outside(NodeId id) const {
    const Node& node = graph_[id];
    return node.is<graph::SizeList>() || (node.is<graph::Constant>() && !node.has_open_sizes());
  }

  size_t first_stage_with(NodeId id) const {
    return depths_[id] + (control_of(id) != nullptr ? 1 : 0);
  }

  Level& level(size_t depth) {
    levels_.resize(std::max(levels_.size(), depth + 1));
    return levels_[depth];
  }

  void assign(NodeId id) {
    const bool is_control = control_of(id) != nullptr;
    const NodeIds operands = graph_[id].all_operands();
    size_t depth = 0;
    for (const NodeId operand : operands) {
      depth = std::max(depth, is_control ? depths_[operand] : first_stage_with(operand));
    }
    depths_.push_back(depth);
    if (graph_[id].is<graph::Input>() || is_repeatable(id)) {
      return;
    }
    Level& own = level(depth);
    (is_control ? own.control : own.nodes).push_back(id);
    for (const NodeId operand : operands) {
      if (is_control || (depths_[operand] != depth && !is_repeatable(operand))) {
        is_exported_[operand] = true;
      }
      if (const Node* source = control_of(operand);
          !is_control && source != nullptr && own.cause.empty() && depths_[operand] + 1 == depth) {
        own.cause = cause_of(*source);
      }
    }
  }

  void copy(NodeId id) {
    counterparts_[id] = cut_.size();
    cut_.nodes.push_back(graph_[id]);
    cut_.nodes.back().renumber(counterparts_);
  }

  void add_stage(const Level& level) {
    Graph stage;
    NodeIds operands;
    std::map<NodeId, NodeId> inside;
    const auto find = [&](NodeId id) {
      const auto [entry, is_new] = inside.emplace(id, stage.size());
      if (is_new && is_repeatable(id)) {
        stage.nodes.push_back(graph_[id]);
      } else if (is_new) {
        stage.inputs.push_back(stage.size());
        stage.nodes.push_back(
            {graph::Input{operands.size()}, {}, graph_[id].type, graph_[id].name});
        operands.push_back(counterparts_[id]);
      }
      return entry->second;
    };
    NodeIds exported;
    for (const NodeId id : level.nodes) {
      Node node = graph_[id];
      for (NodeIds* list : {&node.operands, &node.prologue.operands, &node.epilogue.operands}) {
        std::ranges::transform(*list, list->begin(), find);
      }
      inside[id] = stage.size();
      if (is_exported_[id]) {
        exported.push_back(id);
        stage.outputs.push_back(stage.size());
      }
      stage.nodes.push_back(std::move(node));
    }
    for (const graph::Check& check : level.checks) {
      stage.checks.push_back({find(check.offender), check.expectation});
    }
    if (!exported.empty() || !level.checks.empty()) {
      add_call({Digest::unique(), exported.size(), level.cause, 0,
                std::make_shared<Graph>(std::move(stage))},
               operands, exported);
    }
  }

  void add_call(graph::Body body, const NodeIds& operands, const NodeIds& exported) {
    const NodeId call = cut_.size();
    cut_.nodes.push_back({.operation = graph::Call{std::make_shared<graph::Body>(std::move(body))},
                          .operands = operands,
                          .is_open = exported.empty()});
    for (size_t i = 0; i < exported.size(); ++i) {
      Node& result =
          i == 0 ? cut_.nodes.back() : cut_.nodes.emplace_back(graph::Result{i}, NodeIds{call});
      result.type = graph_[exported[i]].type;
      result.name = graph_[exported[i]].name;
      counterparts_[exported[i]] = cut_.size() - 1;
    }
  }

  const Graph& graph_;
  /// By node, its level.
  std::vector<size_t> depths_;
  /// By node, whether anything outside its stage reads it.
  std::vector<bool> is_exported_;
  std::vector<Level> levels_;
  Graph cut_;
  NodeIds counterparts_;
};

} // namespace

Graph cut_into_stages(const Graph& graph) {
  return Cutter(graph).finish();
}

} // namespace sennit::optimize
