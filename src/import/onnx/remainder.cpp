// Decides which nodes of a graph wait for data, and makes generic bodies of them.
#include "import/onnx/scope.hpp"
#include "ops/tensors.hpp"

#include <algorithm>
#include <unordered_set>

namespace sennit::import::onnx {
namespace {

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

/// Lowers the nodes that it can, and collects the others.
class Postponer {
public:
  explicit Postponer(Scope& scope) : scope_(scope), builder_(scope.builder()) {}

  void offer(const Node& node) {
    if (!waits(node)) {
      try {
        scope_.lower_node(node);
        return;
      } catch (const NeedsValue& needs) {
        cause_ = cause_.empty() ? needs.cause : cause_;
        mark_deciding(node, needs.tensor, needs.cause);
      }
    }
    rest_.nodes.push_back(&node);
    late_.insert(node.outputs.begin(), node.outputs.end());
  }

  /// Defines those of the outputs that the postponed nodes give, as the results of a call.
  void call_rest(const std::vector<const TensorInfo*>& outputs, const std::string& fallback_cause) {
    std::ranges::copy_if(outputs, std::back_inserter(rest_.outputs),
                         [&](const TensorInfo* output) { return late_.contains(output->name); });
    if (rest_.outputs.empty()) {
      return;
    }
    const SavedValues values = save_live_values();
    const NodeIds& operands = values.carried();
    graph::Body body =
        body_of(scope_.frame(), rest_, values, cause_.empty() ? fallback_cause : cause_);
    body.takes_open_inputs = true;
    for (size_t position = 0; position < operands.size(); ++position) {
      if (deciding_.contains(operands[position]) ||
          std::ranges::count(values.sizes(), position) != 0) {
        body.deciding.push_back(position);
      }
    }
    builder_.set_name(rest_.nodes.front()->name);
    const NodeIds results =
        builder_.control(graph::Call{std::make_shared<graph::Body>(std::move(body))}, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      scope_.define(rest_.outputs[i]->name, Value::of(builder_, results[i]));
    }
  }

private:
  /// Whether it reads an open value, or the output of a postponed node.
  bool waits(const Node& node) {
    bool is_waiting = false;
    for_each_read(node, [&](const std::string& name) {
      if (late_.contains(name)) {
        is_waiting = true;
      } else if (const std::optional<Value> value = scope_.find_defined(name);
                 value && builder_[value->node].is_open) {
        is_waiting = true;
        cause_ = cause_.empty() ? why_open(builder_, value->node) : cause_;
      }
    });
    return is_waiting;
  }

  /// Makes those operands of the node deciding from which its lowering computed `needed`. As
  /// constants, they let the builder fold that computation.
  void mark_deciding(const Node& node, NodeId needed, const std::string& cause) {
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
      if (!seen.insert(id).second || builder_[id].is<graph::Constant, graph::SizeList>()) {
        continue;
      }
      if (operands.contains(id)) {
        deciding_.insert(id);
        found_any = true;
      } else {
        std::ranges::copy(builder_[id].all_operands(), std::back_inserter(pending));
      }
    }
    if (!found_any) {
      // It may follow from open sizes alone, and this pins those.
      for (const NodeId id : seen) {
        if (builder_[id].has_open_sizes()) {
          ops::pinned_value(builder_, id);
        }
      }
      fail_unsupported(cause, ", and cannot be computed ahead of that node");
    }
  }

  SavedValues save_live_values() {
    SavedValues values;
    std::unordered_set<std::string_view> saved;
    for (const Node* node : rest_.nodes) {
      for_each_read(*node, [&](const std::string& name) {
        if (!late_.contains(name) && !scope_.frame().graph->initializers.contains(name) &&
            saved.insert(name).second) {
          const std::optional<Value> value = scope_.find(name);
          values.save(builder_, name, value);
        }
      });
    }
    return values;
  }

  Scope& scope_;
  Builder& builder_;
  Remainder rest_;
  /// The outputs of its nodes.
  std::unordered_set<std::string_view> late_;
  std::set<NodeId> deciding_;
  std::string cause_;
};

} // namespace

Remainder Remainder::whole(const Graph& graph) {
  Remainder all{.is_whole = true};
  for (const Node& node : graph.nodes) {
    all.nodes.push_back(&node);
  }
  for (const TensorInfo& output : graph.outputs) {
    all.outputs.push_back(&output);
  }
  return all;
}

Values Scope::lower(const Remainder& remainder, const std::string& cause) {
  Postponer postponer(*this);
  for (const Node* node : remainder.nodes) {
    postponer.offer(*node);
  }
  postponer.call_rest(remainder.outputs, cause);
  Values outputs;
  for (const TensorInfo* output : remainder.outputs) {
    outputs.push_back(required(find(output->name), output->name));
  }
  return outputs;
}

graph::Body body_of(Frame frame, Remainder remainder, SavedValues values, std::string cause) {
  // The parsed model never changes, so an address stands for a part of it.
  graph::Body body{
      digest_of(frame.graph, frame.callers, remainder.nodes, remainder.outputs, values.identity()),
      remainder.outputs.size(), cause};
  if (remainder.is_whole) {
    body.size = std::ssize(remainder.nodes);
    std::ranges::transform(frame.graph->inputs, std::back_inserter(body.names), &TensorInfo::name);
  }
  append(body.names, values.input_names());
  body.lower = [frame = std::move(frame), remainder = std::move(remainder),
                values = std::move(values),
                cause = std::move(cause)](Builder& builder, const NodeIds& inputs) {
    Scope::Shared shared{builder};
    Scope scope(shared, frame);
    for (const auto& [name, value] : values.restore(builder, inputs)) {
      // Two branches share their captures, and one may use another's name for a tensor of its own.
      if (!remainder.is_whole || frame.graph->captures.contains(std::string(name))) {
        scope.define(name, value);
      }
    }
    if (remainder.is_whole) {
      scope.define_inputs(inputs);
    }
    return scope.lower_to_nodes(remainder, cause);
  };
  return body;
}

} // namespace sennit::import::onnx
