// Functions are inlined, and a loop or a branch on data gets bodies of its own.
#include "import/onnx/scope.hpp"

#include "base/limits.hpp"
#include "import/onnx/operators.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

/// Lowerings may leave out optional outputs, which is fine until one is read.
[[noreturn]] void refuse_omitted_output(const Node& node, const std::string& name) {
  fail_unsupported("node '", node.name, "' (", node.op, "): output ",
                   std::ranges::find(node.outputs, name) - node.outputs.begin(), ", '", name,
                   "', is not supported");
}

/// An empty optional value is held like an input that is left out.
bool gives_empty_optional(const Node& node, const Arguments& inputs) {
  if (node.op == "Optional") {
    return inputs.empty() || !inputs[0];
  }
  return node.op == "Identity" && inputs.size() == 1 && !node.inputs[0].empty() && !inputs[0];
}

} // namespace

Frame Frame::of(const Model& model, const CustomOperators& custom) {
  return {&model, &custom, &model.graph, model.opset.value_or(1)};
}

Frame Frame::enter(const Graph& inner) const {
  require(depth < limits::nested_scopes, "functions and subgraphs nest deeper than ",
          limits::nested_scopes);
  Frame frame = *this;
  frame.graph = &inner;
  ++frame.depth;
  return frame;
}

void Scope::define_inputs(const NodeIds& inputs) {
  const std::vector<TensorInfo>& declared = frame_.graph->inputs;
  for (size_t i = 0; i < declared.size(); ++i) {
    define(declared[i].name, Value::of(builder(), inputs[i]));
  }
}

NodeIds Scope::lower_to_nodes(const Remainder& remainder, const std::string& cause) {
  const Values outputs = lower(remainder, cause);
  NodeIds nodes;
  for (size_t i = 0; i < outputs.size(); ++i) {
    builder().set_name(remainder.outputs[i]->name);
    nodes.push_back(outputs[i].as(builder(), outputs[i].element));
  }
  return nodes;
}

Values Scope::inline_subgraph(const Graph& graph) {
  Scope inner = nested(frame_.enter(graph));
  inner.outer_ = this;
  return inner.lower(Remainder::whole(graph));
}

Scope Scope::nested(Frame frame) const {
  shared_.inlined += std::ssize(frame.graph->nodes) + 1;
  if (shared_.inlined > limits::inlined_onnx_nodes) {
    fail_unsupported("loops and functions unroll to more than ", limits::inlined_onnx_nodes,
                     " nodes");
  }
  return {shared_, std::move(frame)};
}

std::optional<Value> Scope::find(const std::string& name) {
  if (const auto found = values_.find(name); found != values_.end()) {
    return found->second;
  }
  const Graph& graph = *frame_.graph;
  if (const auto found = graph.initializers.find(name); found != graph.initializers.end()) {
    builder().set_name(name);
    Value value = Value::of(builder(), builder().constant(found->second));
    if (const auto packed = graph.packed.find(name); packed != graph.packed.end()) {
      value.element = element_for(packed->second.code);
      value.packed = packed->second;
    }
    if (const auto kind = graph.float8.find(name); kind != graph.float8.end()) {
      value.float8 = kind->second;
    }
    return values_[found->first] = value;
  }
  if (outer_ != nullptr && graph.captures.contains(name)) {
    return outer_->find(name);
  }
  for (const Node& node : graph.nodes) {
    if (std::ranges::count(node.outputs, name) != 0) {
      refuse_omitted_output(node, name);
    }
  }
  fail_internal("nothing defines the tensor '", name, "'");
}

void Scope::lower_node(const Node& node) {
  Arguments inputs;
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty() ? std::nullopt : find(name));
  }
  if (gives_empty_optional(node, inputs) && !node.outputs.empty()) {
    define(node.outputs[0], std::nullopt);
    return;
  }
  builder().set_name(node.name);
  const Node complete = bound(node);
  const bool is_custom = frame_.custom->defines(node.op);
  const auto function = frame_.model->functions.find(node.op);
  const Values results =
      !is_custom && function != frame_.model->functions.end()
          ? call_function(function->second, node, complete, inputs)
          : Call(*this, complete, frame_.opset, inputs)
                .run(is_custom ? frame_.custom->lowering(complete) : operators().at(node.op));
  for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
    values_[node.outputs[i]] = results[i];
  }
}

Values Scope::call_function(const Function& function, const Node& node, const Node& complete,
                            const Arguments& inputs) const {
  Frame frame = frame_.enter(function.body);
  frame.opset = function.opset.value_or(frame.opset);
  frame.attributes = complete.attributes;
  std::ranges::copy(function.defaults, std::back_inserter(frame.attributes));
  frame.callers.push_back(&node);
  Scope inner = nested(std::move(frame));
  return with_context(text("node '", node.name, "' (", node.op, ")"), [&] {
    require(inputs.size() <= function.body.inputs.size(), "the function takes ",
            function.body.inputs.size(), " inputs, but got ", inputs.size());
    for (size_t i = 0; i < function.body.inputs.size(); ++i) {
      inner.define(function.body.inputs[i].name, i < inputs.size() ? inputs[i] : std::nullopt);
    }
    return inner.lower(Remainder::whole(function.body));
  });
}

Node Scope::bound(Node node) const {
  std::vector<Attribute> attributes;
  for (Attribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back(std::move(attribute));
      continue;
    }
    const auto given = std::ranges::find(frame_.attributes, attribute.reference, &Attribute::name);
    if (given == frame_.attributes.end()) {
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

} // namespace sennit::import::onnx
