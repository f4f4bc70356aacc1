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

/// Whether the operator had in the first opset the definition that it has in `oldest_opset`.
bool never_changed(const std::string& op) {
  constexpr std::string_view unchanged =
      " ArgMax ArgMin Constant Conv ConvTranspose DepthToSpace Flatten Gather GlobalAveragePool "
      "GlobalMaxPool Hardmax Identity LRN LogSoftmax LpNormalization MatMul MaxPool Not ReduceL1 "
      "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
      "ReduceSumSquare Sizes Size Slice Softmax Softplus Softsign SpaceToDepth Squeeze TopK "
      "Transpose Unsqueeze ";
  return unchanged.find(' ' + op + ' ') != std::string_view::npos;
}

ModelInfo describe(const Model& model, const CustomOperators& custom) {
  ModelInfo info{.format = "onnx",
                 .inputs = model.graph.inputs,
                 .outputs = model.graph.outputs,
                 .metadata = model.metadata};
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
  if (model.opset && *model.opset < oldest_opset &&
      !std::ranges::all_of(info.operators | std::views::keys, never_changed)) {
    unsupported.push_back(text("opset ", *model.opset, " (the oldest is ", oldest_opset, ")"));
  }
  unsupported.insert(unsupported.end(), model.unsupported.begin(), model.unsupported.end());
  return info;
}

class OnnxSource final : public Source {
public:
  OnnxSource(Model model, const LoadOptions& options)
      : model_(std::move(model)), custom_(options.functions), info_(describe(model_, custom_)) {
    // A model that lost tensors of unsupported types is never lowered, and would seem broken.
    if (model_.unsupported.empty()) {
      require(!model_.graph.outputs.empty(), "the model has no outputs");
      sort_nodes(model_.graph);
      for (auto& [op, function] : model_.functions) {
        with_context("function " + op, [&] { sort_nodes(function.body); });
      }
    }
  }

  const ModelInfo& info() const override { return info_; }
  bool takes_open_sizes() const override { return true; }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const GraphConstants& /*constants*/) const override {
    Scope::Shared shared{builder};
    Scope scope(shared, Frame::of(model_, custom_));
    scope.define_inputs(inputs);
    return scope.lower_to_nodes(Remainder::whole(model_.graph));
  }

private:
  Model model_;
  CustomOperators custom_;
  ModelInfo info_;
};

} // namespace

std::unique_ptr<Source> load(const io::SharedBytes& file, const io::ExternalFiles& external_files,
                             const LoadOptions& options) {
  Model model = parse_model(file, external_files);
  dissolve_sequences(model);
  return std::make_unique<OnnxSource>(std::move(model), options);
}

} // namespace sennit::import::onnx
