// The invariants of a graph:
//
//  1. Every operand comes before its reader.
//  2. Every function is valid kernel IR.
//  3. Every node keeps its operator's rule in types.cpp, and has the type that the rule gives. So
//     functions fit their operands, a constant's view stays inside its storage, a resize's indices
//     are in range, and only the operators from `Convolution` to `Gather` have fused maps.
//  4. Only inputs and constants may be empty, and no node reads one that is.
//  5. `inputs[i]` is the node `Input{i}`, and there are no other inputs.
//  6. Every output is a node.
//  7. A shader's further results follow it directly, in rising order.
//
// This runs between all passes, so it looks at each node, and each function, once.
#include "graph/verify.hpp"

#include "base/error.hpp"
#include "graph/attributes.hpp"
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
}

} // namespace

void check_node(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  for (const NodeId operand : node.all_operands()) {
    require(operand < id, "the operand %", operand, " does not come before its reader");
    require(!is_empty(graph[operand].type), "the operand %", operand, " is empty");
  }
  const TensorType type = infer_type(graph, node);
  require(node.type == type, "expected the type ", type, ", got ", node.type);
  require(!is_empty(type) || node.is<Input, Constant>(), "the result is empty");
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
            "the result follows neither its shader nor an earlier result of it");
  }
}

void verify(const Graph& graph) {
  FunctionSet verified;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    try {
      verify_functions(node, verified);
      check_node(graph, id);
    } catch (const Error& error) {
      fail_internal("node %", id, " (", name_of(node.operation), " \"", node.name,
                    "\"): ", error.what());
    }
  }
  verify_interface(graph);
}

} // namespace sennit::graph
