#include "compile/stage.hpp"

#include "base/fork.hpp"
#include "graph/evaluation_cost.hpp"

#include <algorithm>

namespace sennit::api {
namespace {

using graph::NodeId;
using graph::NodeIds;

/// About what planning a stage of a few dozen nodes takes, without compiling a kernel.
constexpr double longest_evaluation_ms = 2;

std::vector<NodeId*> nodes_in(import::Cut& cut) {
  std::vector<NodeId*> nodes;
  for (NodeId& node : cut.carried) {
    nodes.push_back(&node);
  }
  for (import::HostCall& call : cut.calls) {
    for (NodeId& node : call.operands) {
      nodes.push_back(&node);
    }
  }
  return nodes;
}

/// Weights may lie at any address in their file, but the inputs of a stage are read as typed
/// values.
Tensor aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data()) % size_of(tensor.element()) == 0
             ? tensor
             : tensor.clone();
}

LoweredStage hand_over(graph::Builder& builder, size_t input_count, import::Cut cut) {
  const auto is_new = [&](NodeId id) { return !builder[id].is<graph::Input, graph::Constant>(); };
  Handover handover;
  handover.sizes_vary =
      std::ranges::any_of(cut.calls, &import::HostCall::sizes_vary) ||
      std::ranges::any_of(cut.rest.deciding, [&](size_t i) { return is_new(cut.carried[i]); });

  const std::vector<NodeId*> nodes = nodes_in(cut);
  NodeIds outputs;
  for (const NodeId* node : nodes) {
    if (is_new(*node) && std::ranges::count(outputs, *node) == 0) {
      outputs.push_back(*node);
    }
  }
  for (NodeId* node : nodes) {
    if (const auto* input = builder[*node].as<graph::Input>()) {
      *node = input->index;
    } else if (const auto* constant = builder[*node].as<graph::Constant>()) {
      *node = input_count + outputs.size() + handover.constants.size();
      handover.constants.push_back(aligned(constant->dense()));
    } else {
      *node = input_count + (std::ranges::find(outputs, *node) - outputs.begin());
    }
  }
  handover.cut = std::move(cut);
  return {builder.finish(outputs), std::move(handover)};
}

bool needs_code(const LoweredStage& lowered, Effort effort) {
  const graph::Graph& graph = lowered.graph;
  if (lowered.handover && graph.outputs.empty() && graph.checks.empty()) {
    return false;
  }
  if (effort == Effort::every_stage) {
    return true;
  }
  if (effort == Effort::large_stages) {
    return graph::estimate_evaluation_ms(graph) > longest_evaluation_ms;
  }
  return !std::ranges::all_of(graph.nodes, [](const graph::Node& node) {
    return node.is<graph::Input, graph::Constant>();
  });
}

} // namespace

std::vector<TensorType> types_of(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  std::ranges::transform(tensors, std::back_inserter(types), &Tensor::type);
  return types;
}

LoweredStage lower_stage(Compiler& compiler, const Routine& routine,
                         const std::vector<TensorType>& inputs, std::span<const Tensor> values) {
  const CompilerSection section;
  graph::Builder builder = compiler.start_graph();
  NodeIds nodes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    builder.set_name(i < routine.names.size() ? routine.names[i] : "");
    nodes.push_back(builder.input(inputs[i]));
  }
  for (const size_t position : routine.deciding) {
    builder.set_name(builder[nodes[position]].name);
    nodes[position] = builder.constant(values[position].clone());
  }
  import::Lowered lowered = routine.lower(builder, nodes);
  if (auto* cut = std::get_if<import::Cut>(&lowered)) {
    return hand_over(builder, inputs.size(), std::move(*cut));
  }
  return {builder.finish(std::get<NodeIds>(lowered)), std::nullopt};
}

Stage plan_stage(Compiler& compiler, LoweredStage lowered, Effort effort) {
  if (needs_code(lowered, effort)) {
    return {compiler.compile(std::move(lowered.graph)), {}, std::move(lowered.handover)};
  }
  return {{}, std::move(lowered.graph), std::move(lowered.handover)};
}

} // namespace sennit::api
