#include "graph/integer_uses.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

/// Whether a chain of floats leads from a parameter to the result.
bool passes_as_float(const kernel::Function& function, size_t parameter) {
  std::vector<bool> is_reached(function.types.size());
  is_reached[function.body.parameters[parameter].id] = true;
  const auto reached = [&](kernel::Value value) -> bool { return is_reached[value.id]; };
  for (const kernel::Block& block : function.body.blocks) {
    for (const kernel::Instruction& instruction : block.body()) {
      for (const kernel::Value result : instruction.results) {
        is_reached[result.id] =
            is_float(function.type_of(result).element) &&
            (!instruction.regions.empty() || std::ranges::any_of(instruction.operands, reached));
      }
    }
  }
  return reached(function.results()[0]);
}

/// `position` is among all operands. `is_used_so` is about the node's own result.
bool uses_as_float(const Node& node, size_t position, bool is_used_so) {
  if (const auto* map = node.as<Map>()) {
    return passes_as_float(*map->function, position);
  }
  if (position == 0 && node.prologue && !traits_of(node.operation).has_inner_prologue) {
    return passes_as_float(*node.prologue.function, 0);
  }
  return node.is_computed() || is_used_so;
}

} // namespace

std::vector<bool> find_integer_uses(const Graph& graph) {
  std::vector<bool> as_float(graph.size());
  for (const NodeId output : graph.outputs) {
    as_float[output] = true;
  }
  std::vector<bool> as_integer(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    const NodeIds operands = node.all_operands();
    for (size_t i = 0; i < operands.size(); ++i) {
      as_float[operands[i]] = as_float[operands[i]] || uses_as_float(node, i, as_float[id]);
    }
    as_integer[id] =
        !as_float[id] || (node.epilogue && !passes_as_float(*node.epilogue.function, 0));
  }
  return as_integer;
}

} // namespace sennit::graph
