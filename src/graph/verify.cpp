// The invariants of a graph:
//
//  1. Every operand comes before its reader.
//  2. Every function is valid kernel IR.
//  3. Every node keeps its primitive's type rule, and has the type that the rule gives. So
//     functions fit their operands, a constant's view stays inside its storage, a resize's indices
//     are in range, and only `Family::kernel` has fused maps.
//  4. Only inputs, constants and control flow give empty tensors, and only control flow reads them.
//     Only a call of a generic body reads open values.
//  5. `inputs[i]` is the node `Input{i}`, and there are no other inputs.
//  6. Every output is a node, and every check's offender an integer scalar.
//  7. A node's further results follow it directly, in rising order.
//  8. Every concrete body is a valid graph.
//
// This runs between all passes, so it looks at each node, and each function, once.
#include "graph/verify.hpp"

#include "base/error.hpp"
#include "graph/body.hpp"
#include "graph/types.hpp"
#include "kernel/verify.hpp"

#include <unordered_set>

namespace sennit::graph {
namespace {

using FunctionSet = std::unordered_set<const kernel::Function*>;

void verify_functions(const Node& node, FunctionSet& verified) {
  const kernel::Function* own = function_of(node.operation).get();
  for (const auto* function : {own, node.prologue.function.get(), node.epilogue.function.get()}) {
    if (function != nullptr && verified.insert(function).second) {
      kernel::verify(*function);
    }
  }
}

void verify_bodies(const Node& node) {
  const auto verify_field = []<typename Field>(std::string_view, const Field& field) {
    if constexpr (std::is_same_v<Field, SharedBody>) {
      if (field && field->graph) {
        verify(*field->graph);
      }
    }
  };
  const auto verify_kind = [&]<typename Kind>(const Kind& kind) {
    if constexpr (Kind::traits.family == Family::control) {
      for_each_field(kind, verify_field);
    }
  };
  std::visit(verify_kind, node.operation);
}

void verify_interface(const Graph& graph) {
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const NodeId id = graph.inputs[index];
    const Input* input = id < graph.size() ? graph[id].as<Input>() : nullptr;
    ensure(input != nullptr && input->index == index, "%", id, " is listed as input ", index,
           ", which it is not");
  }
  for (const NodeId id : graph.outputs) {
    ensure(id < graph.size(), "the output %", id, " is not among the ", graph.size(), " nodes");
  }
  for (const auto& [id, expectation] : graph.checks) {
    ensure(id < graph.size() && graph[id].type.shape.empty() && is_integer(graph[id].type.element),
           "the offender %", id, " is no integer scalar");
  }
}

} // namespace

void check_node(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto* call = node.as<Call>();
  const bool is_outside_stages = node.is_control() || node.is<Result>();
  const bool takes_open =
      node.is<Result>() || (call != nullptr && call->body && !call->body->graph);
  for (const NodeId operand : node.all_operands()) {
    require(operand < id, "the operand %", operand, " does not come before its reader");
    require(is_outside_stages || !is_empty(graph[operand].type), "the operand %", operand,
            " is empty");
    require(takes_open || !graph[operand].is_open, "the operand %", operand, " is open");
  }
  const OpenType type = result_type(graph, node);
  if (node.is_open ? type.has_value() : type != node.type) {
    fail_invalid("expected the type ", type ? text(*type) : "?", ", got ",
                 node.is_open ? "?" : text(node.type));
  }
  require(!is_empty(node.type) || is_outside_stages || node.is<Input, Constant>(),
          "the result is empty");
  if (const auto* input = node.as<Input>()) {
    require(input->index < graph.inputs.size() && graph.inputs[input->index] == id,
            "the graph does not list this node as input ", input->index);
  }
  if (const auto* result = node.as<Result>()) {
    const Node& previous = graph[id - 1];
    const auto* sibling = previous.as<Result>();
    require(sibling != nullptr
                ? previous.operands == node.operands && sibling->index < result->index
                : id - 1 == node.operands[0],
            "the result follows neither its node nor an earlier result of it");
  }
}

void verify(const Graph& graph) {
  FunctionSet verified;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    try {
      verify_functions(node, verified);
      verify_bodies(node);
      check_node(graph, id);
    } catch (const Error& error) {
      fail_internal("node %", id, " (", name_of(node.operation), " \"", node.name,
                    "\"): ", error.what());
    }
  }
  verify_interface(graph);
}

} // namespace sennit::graph
