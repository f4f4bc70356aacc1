// Subgraphs and functions are inlined, once for each time that they run.
#include "import/onnx/scope.hpp"

#include "import/onnx/operators.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

/// Only a function that calls itself goes deeper.
constexpr int deepest_scope = 64;
/// A few bytes of a file can ask for any number of nodes.
constexpr int64_t most_inlined_nodes = 200000;

/// Lowerings may leave out optional outputs, which is fine until one is read.
[[noreturn]] void refuse_omitted_output(const Node& node, const std::string& name) {
  fail_unsupported("node '", node.name, "' (", node.op, "): output ",
                   std::ranges::find(node.outputs, name) - node.outputs.begin(), ", '", name,
                   "', is not supported");
}

} // namespace

Scope::Scope(Shared& shared, const Graph& graph)
    : shared_(shared), graph_(graph), opset_(shared.model.opset.value_or(oldest_opset)) {}

Values Scope::lower(const Arguments& inputs) {
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    values_[graph_.inputs[i].name] = i < inputs.size() ? inputs[i] : std::nullopt;
  }
  for (const Node& node : graph_.nodes) {
    lower_node(node);
  }
  Values outputs;
  for (const TensorInfo& output : graph_.outputs) {
    outputs.push_back(required(find(output.name), output.name));
  }
  return outputs;
}

Values Scope::lower_subgraph(const Graph& graph, const Values& inputs) {
  require(inputs.size() == graph.inputs.size(), "the subgraph takes ", graph.inputs.size(),
          " inputs, expected ", inputs.size());
  Scope inner = nested(graph);
  inner.outer_ = this;
  inner.attributes_ = attributes_;
  return inner.lower(Arguments(inputs.begin(), inputs.end()));
}

Scope Scope::nested(const Graph& graph) const {
  require(depth_ < deepest_scope, "functions and subgraphs nest deeper than ", deepest_scope);
  shared_.inlined += std::ssize(graph.nodes) + 1;
  if (shared_.inlined > most_inlined_nodes) {
    fail_unsupported("loops and functions unroll to more than ", most_inlined_nodes, " nodes");
  }
  Scope inner(shared_, graph);
  inner.opset_ = opset_;
  inner.depth_ = depth_ + 1;
  return inner;
}

std::optional<Value> Scope::find(const std::string& name) {
  if (const auto found = values_.find(name); found != values_.end()) {
    return found->second;
  }
  if (const auto found = graph_.initializers.find(name); found != graph_.initializers.end()) {
    builder().set_name(name);
    return values_[found->first] = Value::of(builder(), builder().constant(found->second));
  }
  for (const Node& node : graph_.nodes) {
    if (std::ranges::count(node.outputs, name) != 0) {
      refuse_omitted_output(node, name);
    }
  }
  ensure(outer_ != nullptr, "nothing defines the tensor '", name, "'");
  return outer_->find(name);
}

void Scope::lower_node(const Node& node) {
  Arguments inputs;
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty() ? std::nullopt : find(name));
  }
  builder().set_name(node.name);
  const Node complete = bound(node);
  const bool is_custom = shared_.custom.defines(node.op);
  const auto function = shared_.model.functions.find(node.op);
  const Values results =
      !is_custom && function != shared_.model.functions.end()
          ? call_function(function->second, complete, inputs)
          : Call(*this, complete, opset_, inputs)
                .run(is_custom ? shared_.custom.lowering(complete) : operators().at(node.op));
  for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
    values_[node.outputs[i]] = results[i];
  }
}

Values Scope::call_function(const Function& function, const Node& node,
                            const Arguments& inputs) const {
  Scope inner = nested(function.body);
  return with_context(text("node '", node.name, "' (", node.op, ")"), [&] {
    require(inputs.size() <= function.body.inputs.size(), "the function takes ",
            function.body.inputs.size(), " inputs, but got ", inputs.size());
    inner.opset_ = function.opset.value_or(opset_);
    if (inner.opset_ < oldest_opset) {
      fail_unsupported("opset ", inner.opset_, " is not supported");
    }
    inner.attributes_ = node.attributes;
    std::ranges::copy(function.defaults, std::back_inserter(inner.attributes_));
    return inner.lower(inputs);
  });
}

Node Scope::bound(Node node) const {
  std::vector<Attribute> attributes;
  for (Attribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back(std::move(attribute));
      continue;
    }
    const auto given = std::ranges::find(attributes_, attribute.reference, &Attribute::name);
    if (given == attributes_.end()) {
      continue;
    }
    if (std::holds_alternative<Subgraph>(given->value)) {
      fail_unsupported("a graph as the attribute '", given->name, "' is not supported");
    }
    attributes.push_back({attribute.name, given->value});
  }
  node.attributes = std::move(attributes);
  return node;
}

NodeIds lower_model(graph::Builder& builder, const Model& model, const CustomOperators& custom,
                    const NodeIds& inputs) {
  Arguments arguments;
  for (const NodeId input : inputs) {
    arguments.emplace_back(Value::of(builder, input));
  }
  Scope::Shared shared{builder, model, custom};
  NodeIds outputs;
  for (const Value& output : Scope(shared, model.graph).lower(arguments)) {
    builder.set_name(model.graph.outputs[outputs.size()].name);
    outputs.push_back(output.as(builder, output.element));
  }
  return outputs;
}

} // namespace sennit::import::onnx
