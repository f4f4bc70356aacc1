#include "import/onnx/stages.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace sennit::import::onnx {
namespace {

using Nodes = std::vector<const Node*>;

Nodes nodes_of(const Graph& graph) {
  Nodes nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(&node);
  }
  return nodes;
}

Arguments arguments_of(const graph::Builder& builder, const NodeIds& inputs) {
  Arguments arguments;
  for (const NodeId input : inputs) {
    arguments.emplace_back(Value::of(builder, input));
  }
  return arguments;
}

/// Visits the names of its inputs, and of what its subgraphs take from around them.
template <typename Visit>
void for_each_read(const Node& node, const Visit& visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) {
      visit(name);
    }
  }
  for (const Attribute& attribute : node.attributes) {
    if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
      std::ranges::for_each((*subgraph)->captures, visit);
    }
  }
}

Routine resume(Frame frame, Nodes nodes, SavedValues values);

/// Lowers what it can of some nodes, and gathers the others into a cut.
class StageLowering {
public:
  StageLowering(graph::Builder& builder, const Frame& frame)
      : shared_{builder, true}, scope_(shared_, frame) {}

  Scope& scope() { return scope_; }

  Lowered lower(const Nodes& nodes) {
    for (const Node* node : nodes) {
      if (reads_late_tensor(*node)) {
        postpone(*node);
        continue;
      }
      try {
        scope_.lower_node(*node);
      } catch (Blocked& blocked) {
        note(*node, blocked);
      }
    }
    const auto is_late = [&](const TensorInfo& output) { return late_.contains(output.name); };
    if (std::ranges::none_of(graph().outputs, is_late)) {
      return scope_.outputs();
    }
    return cut();
  }

private:
  const Graph& graph() const { return *scope_.frame().graph; }

  bool reads_late_tensor(const Node& node) const {
    bool is_late = false;
    if (!late_.empty()) {
      for_each_read(node, [&](const std::string& name) { is_late |= late_.contains(name); });
    }
    return is_late;
  }

  void postpone(const Node& node) {
    postponed_.push_back(&node);
    late_.insert(node.outputs.begin(), node.outputs.end());
  }

  void note(const Node& node, Blocked& blocked) {
    if (cause_.empty()) {
      cause_ = blocked.cause;
    }
    if (auto* call = std::get_if<HostCall>(&blocked.remedy)) {
      calls_.push_back(std::move(*call));
      on_host_.push_back(&node);
      late_.insert(node.outputs.begin(), node.outputs.end());
    } else {
      require_operands_behind(node, std::get<NodeId>(blocked.remedy), blocked.cause);
      postpone(node);
    }
  }

  /// Makes those operands of the node deciding from which its lowering computed `needed`. As
  /// constants, they let the builder fold that computation.
  void require_operands_behind(const Node& node, NodeId needed, const std::string& cause) {
    std::set<NodeId> operands;
    for_each_read(node, [&](const std::string& name) {
      if (const std::optional<Value> value = scope_.find(name)) {
        operands.insert(value->node);
        if (value->quantization) {
          operands.insert({value->quantization->scale, value->quantization->zero_point});
        }
      }
    });
    bool found_any = false;
    std::set<NodeId> seen;
    for (NodeIds pending{needed}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!seen.insert(id).second || shared_.builder[id].is<graph::Constant>()) {
        continue;
      }
      if (operands.contains(id)) {
        deciding_.insert(id);
        found_any = true;
      } else {
        std::ranges::copy(shared_.builder[id].all_operands(), std::back_inserter(pending));
      }
    }
    if (!found_any) {
      fail_unsupported(cause, ", and cannot be computed ahead of that node");
    }
  }

  SavedValues save_live_values() {
    SavedValues values;
    std::unordered_set<std::string_view> saved;
    const auto save = [&](const std::string& name) {
      if (!late_.contains(name) && !graph().initializers.contains(name) &&
          saved.insert(name).second) {
        const std::optional<Value> value = scope_.find(name);
        values.save(shared_.builder, name, value);
      }
    };
    for (const Node* node : postponed_) {
      for_each_read(*node, save);
    }
    for (const TensorInfo& output : graph().outputs) {
      save(output.name);
    }
    for (const Node* node : on_host_) {
      for (const std::string& name : node->outputs) {
        values.expect(name);
      }
    }
    return values;
  }

  Cut cut() {
    SavedValues values = save_live_values();
    Cut result{values.carried(), std::move(calls_), {}};
    result.rest = resume(scope_.frame(), std::move(postponed_), std::move(values));
    result.rest.cause = cause_;
    for (size_t position = 0; position < result.carried.size(); ++position) {
      if (deciding_.contains(result.carried[position])) {
        result.rest.deciding.push_back(position);
      }
    }
    return result;
  }

  Scope::Shared shared_;
  Scope scope_;
  /// The tensors that only a later stage has.
  std::unordered_set<std::string_view> late_;
  Nodes postponed_;
  /// The node of each of `calls_`.
  Nodes on_host_;
  std::vector<HostCall> calls_;
  std::set<NodeId> deciding_;
  std::string cause_;
};

/// The parsed model never changes, so an address stands for a part of it.
template <typename Part>
void append_addresses(std::string& bytes, const std::vector<const Part*>& parts) {
  bytes += std::to_string(parts.size()) + ':';
  bytes.append(reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(void*));
}

std::string recipe_of(const Frame& frame, const SavedValues& values) {
  std::string recipe = values.signature();
  append_addresses(recipe, std::vector{frame.graph});
  append_addresses(recipe, frame.callers);
  return recipe;
}

Routine resume(Frame frame, Nodes nodes, SavedValues values) {
  std::string recipe = recipe_of(frame, values);
  append_addresses(recipe, nodes);
  Routine routine{.identity = Digest::of(recipe), .names = values.input_names()};
  routine.lower = [frame = std::move(frame), nodes = std::move(nodes),
                   values = std::move(values)](graph::Builder& builder, const NodeIds& inputs) {
    StageLowering stage(builder, frame);
    for (const auto& [name, value] : values.restore(builder, inputs)) {
      stage.scope().define(name, value);
    }
    return stage.lower(nodes);
  };
  return routine;
}

} // namespace

NodeIds lower_whole(graph::Builder& builder, const Frame& frame, const NodeIds& inputs) {
  Scope::Shared shared{builder};
  Scope scope(shared, frame);
  scope.lower(arguments_of(builder, inputs));
  return scope.outputs();
}

Lowered lower_first_stage(graph::Builder& builder, const Frame& frame, const NodeIds& inputs) {
  StageLowering stage(builder, frame);
  stage.scope().define_inputs(arguments_of(builder, inputs));
  return stage.lower(nodes_of(*frame.graph));
}

Routine make_routine(Frame frame, SavedValues values, std::string cause) {
  Nodes nodes = nodes_of(*frame.graph);
  Routine routine = resume(std::move(frame), std::move(nodes), std::move(values));
  routine.cause = std::move(cause);
  return routine;
}

Routine make_routine(Frame frame, Node node, Lowering part, SavedValues values, std::string cause) {
  // No two nodes of a graph have the same outputs, though they may have the same name.
  const std::string recipe = text(recipe_of(frame, values), cause, join(node.outputs, "\n"));
  Routine routine{.identity = Digest::of(recipe), .cause = std::move(cause)};
  routine.lower = [frame = std::move(frame), node = std::move(node), part = std::move(part),
                   values = std::move(values)](graph::Builder& builder, const NodeIds& inputs) {
    Arguments arguments;
    for (const auto& [name, value] : values.restore(builder, inputs)) {
      arguments.push_back(value);
    }
    Scope::Shared shared{builder};
    Scope scope(shared, frame);
    builder.set_name(node.name);
    Call call(scope, node, frame.opset, std::move(arguments));
    return Lowered(part(call));
  };
  return routine;
}

} // namespace sennit::import::onnx
