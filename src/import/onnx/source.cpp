// Describes a parsed ONNX model, and has it lowered.
#include "import/onnx/source.hpp"

#include "base/error.hpp"
#include "import/onnx/custom_operators.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/scope.hpp"
#include "import/onnx/sequences.hpp"
#include "import/onnx/sort_nodes.hpp"

#include <algorithm>
#include <ranges>

namespace sennit::import::onnx {
namespace {

/// Includes the bodies of the functions that are called, each once.
void count_operators(const Model& model, const Graph& graph,
                     std::map<std::string, int64_t>& counts) {
  for (std::vector<const Graph*> pending{&graph}; !pending.empty();) {
    const Graph& next = *pending.back();
    pending.pop_back();
    for (const Node& node : next.nodes) {
      const auto function = model.functions.find(node.op);
      if (++counts[node.op] == 1 && function != model.functions.end()) {
        pending.push_back(&function->second.body);
      }
      for (const Attribute& attribute : node.attributes) {
        if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
          pending.push_back(subgraph->get());
        }
      }
    }
  }
}

bool has_sequences(const Model& model) {
  std::map<std::string, int64_t> counts;
  count_operators(model, model.graph, counts);
  return std::ranges::any_of(counts | std::views::keys, [](const std::string& op) {
    return op == "SequenceMap" || sequence_operators().contains(op);
  });
}

/// Sorts the nodes, and leaves no sequence.
void prepare(Model& model) {
  dissolve_splits(model);
  // A model that lost tensors of unsupported types is never lowered, and would seem broken.
  if (!model.unsupported.empty()) {
    return;
  }
  require(!model.graph.outputs.empty(), "the model has no outputs");
  const auto prepare_graph = [&, expands = has_sequences(model)](Graph& graph) {
    sort_nodes(graph);
    if (expands) {
      expand_sequences(graph, model.unsupported);
      sort_nodes(graph);
    }
  };
  prepare_graph(model.graph);
  for (auto& [op, function] : model.functions) {
    with_context("function " + op, [&] { prepare_graph(function.body); });
  }
}

ModelInfo describe(const Model& model, const CustomOperators& custom) {
  ModelInfo info{.format = "onnx",
                 .inputs = model.graph.inputs,
                 .outputs = model.graph.outputs,
                 .metadata = model.metadata};
  // Before that version, every initializer had to be listed as an input.
  if (model.ir_version >= 4) {
    info.defaults = model.graph.defaults;
  }
  count_operators(model, model.graph, info.operators);
  std::vector<std::string>& unsupported = info.unsupported_operators;
  for (const auto& [op, count] : info.operators) {
    if (custom.defines(op) || model.functions.contains(op)) {
      continue;
    }
    if (!operators().contains(op)) {
      unsupported.push_back(op);
    } else if (op.find('.') == std::string::npos && model.functions.empty()) {
      require(model.opset.has_value(), "the model uses ", op, ", but imports no default opset");
    }
  }
  const auto is_blocked = [](const std::string& op) {
    return op.starts_with("com.microsoft.nchwc.");
  };
  if (std::ranges::any_of(unsupported, is_blocked)) {
    unsupported.emplace_back("ONNX Runtime's layout for one CPU (use the original file)");
  }
  unsupported.insert(unsupported.end(), model.unsupported.begin(), model.unsupported.end());
  return info;
}

class OnnxSource final : public Source {
public:
  OnnxSource(Model model, std::shared_ptr<const CustomOperators> custom)
      : model_(std::move(model)), custom_(std::move(custom)), info_(describe(model_, *custom_)) {}

  std::unique_ptr<Source> with_inputs(const std::vector<std::string>& names) const override {
    Model changed = model_;
    Graph& graph = changed.graph;
    for (const std::string& name : names) {
      const auto found = std::ranges::find(graph.defaults, name, &TensorInfo::name);
      require(found != graph.defaults.end(), "the input '", name, "' is given twice");
      graph.inputs.push_back(*found);
      graph.defaults.erase(found);
      graph.initializers.erase(name);
    }
    return std::make_unique<OnnxSource>(std::move(changed), custom_);
  }

  const ModelInfo& info() const override { return info_; }
  bool takes_open_sizes() const override { return true; }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const GraphConstants& /*constants*/) const override {
    Scope::Shared shared{builder};
    Scope scope(shared, Frame::of(model_, *custom_));
    scope.define_inputs(inputs);
    return scope.lower_to_nodes(Remainder::whole(model_.graph));
  }

private:
  Model model_;
  std::shared_ptr<const CustomOperators> custom_;
  ModelInfo info_;
};

} // namespace

std::unique_ptr<Source> load(const io::SharedBytes& file, const io::ExternalFiles& external_files,
                             const LoadOptions& options) {
  Model model = parse_model(file, external_files);
  prepare(model);
  return std::make_unique<OnnxSource>(std::move(model),
                                      std::make_shared<CustomOperators>(options.functions));
}

} // namespace sennit::import::onnx
