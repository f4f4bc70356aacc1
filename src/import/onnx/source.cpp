// Describes a parsed ONNX model, and lowers it node by node.
#include "import/onnx/source.hpp"

#include "base/error.hpp"
#include "import/onnx/custom_operators.hpp"
#include "import/onnx/external_data.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/sort_nodes.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

/// Before it, broadcasting followed other rules.
constexpr int64_t oldest_opset = 7;

void count_operators(const Graph& graph, std::map<std::string, int64_t>& counts) {
  for (const Node& node : graph.nodes) {
    ++counts[node.op];
    for (const Attribute& attribute : node.attributes) {
      if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
        count_operators(**subgraph, counts);
      }
    }
  }
}

ModelInfo describe(const Model& model, const CustomOperators& custom) {
  ModelInfo info{.format = "onnx",
                 .inputs = model.graph.inputs,
                 .outputs = model.graph.outputs,
                 .metadata = model.metadata};
  count_operators(model.graph, info.operators);
  std::vector<std::string>& unsupported = info.unsupported_operators;
  for (const auto& [op, count] : info.operators) {
    if (custom.defines(op)) {
      continue;
    }
    if (!operators().contains(op)) {
      unsupported.push_back(op);
    } else {
      require(model.opset.has_value(), "the model uses ", op, ", but imports no default opset");
    }
  }
  if (model.opset && *model.opset < oldest_opset) {
    unsupported.push_back(text("opset ", *model.opset, " (the oldest is ", oldest_opset, ")"));
  }
  unsupported.insert(unsupported.end(), model.unsupported.begin(), model.unsupported.end());
  return info;
}

/// The tensors of one graph by name, while it is being lowered.
class Scope {
public:
  Scope(graph::Builder& builder, const Graph& graph) : builder_(builder), graph_(graph) {}

  void define(const std::string& name, const Value& value) { values_[name] = value; }

  Value find(const std::string& name) {
    if (const auto found = values_.find(name); found != values_.end()) {
      return found->second;
    }
    const auto initializer = graph_.initializers.find(name);
    if (initializer == graph_.initializers.end()) {
      refuse_omitted_output(name);
    }
    builder_.set_name(name);
    return values_[name] = Value::of(builder_, builder_.constant(initializer->second));
  }

  /// The tensor in the type that the model gives it.
  NodeId output(const std::string& name) {
    const Value value = find(name);
    builder_.set_name(name);
    return value.as(builder_, value.element);
  }

  void lower(const Node& node, int64_t opset, const Lowering& lowering) {
    std::vector<std::optional<Value>> inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
    }
    builder_.set_name(node.name);
    Call call(builder_, node, opset, std::move(inputs));
    const std::vector<Value> results = call.run(lowering);
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      define(node.outputs[i], results[i]);
    }
  }

private:
  /// Lowerings leave out optional outputs, such as MaxPool's indices, which is fine until one is
  /// read.
  [[noreturn]] void refuse_omitted_output(const std::string& name) const {
    for (const Node& node : graph_.nodes) {
      if (const auto output = std::ranges::find(node.outputs, name); output != node.outputs.end()) {
        fail_unsupported("node '", node.name, "' (", node.op, "): output ",
                         output - node.outputs.begin(), ", '", name, "', is not supported");
      }
    }
    fail_internal("nothing defines the tensor '", name, "'");
  }

  graph::Builder& builder_;
  const Graph& graph_;
  std::unordered_map<std::string_view, Value> values_;
};

class OnnxSource final : public Source {
public:
  OnnxSource(Model model, const LoadOptions& options)
      : model_(std::move(model)), custom_(options.functions), info_(describe(model_, custom_)) {
    // A model that lost tensors of unsupported types is never lowered, and would seem broken.
    if (model_.unsupported.empty()) {
      require(!model_.graph.outputs.empty(), "the model has no outputs");
      sort_nodes(model_.graph);
    }
  }

  const ModelInfo& info() const override { return info_; }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const GraphConstants& /*constants*/) const override {
    const Graph& graph = model_.graph;
    Scope scope(builder, graph);
    for (size_t i = 0; i < inputs.size(); ++i) {
      scope.define(graph.inputs[i].name, Value::of(builder, inputs[i]));
    }
    for (const Node& node : graph.nodes) {
      scope.lower(node, model_.opset.value_or(oldest_opset),
                  custom_.defines(node.op) ? custom_.lowering(node) : operators().at(node.op));
    }
    NodeIds outputs;
    for (const TensorInfo& output : graph.outputs) {
      outputs.push_back(scope.output(output.name));
    }
    return outputs;
  }

private:
  Model model_;
  CustomOperators custom_;
  ModelInfo info_;
};

} // namespace

std::unique_ptr<Source> load(const io::SharedBytes& file, const std::filesystem::path& path,
                             const LoadOptions& options) {
  return std::make_unique<OnnxSource>(parse_model(file, external_files_beside(path)), options);
}

} // namespace sennit::import::onnx
