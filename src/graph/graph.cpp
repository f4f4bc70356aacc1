// What the primitives say about a node.
#include "graph/graph.hpp"
#include "base/lists.hpp"

#include <algorithm>

namespace sennit::graph {

const Traits& traits_of(const Operation& operation) {
  return *std::visit([]<typename Kind>(const Kind&) { return &Kind::traits; }, operation);
}

size_t Node::result_count() const {
  const auto count = []<typename Kind>(const Kind& kind) -> size_t {
    if constexpr (requires { kind.result_count(); }) {
      return kind.result_count();
    }
    return 1;
  };
  return std::visit(count, operation);
}

NodeIds Node::all_operands() const {
  NodeIds all = operands;
  append(all, prologue.operands);
  append(all, epilogue.operands);
  return all;
}

void Node::renumber(const NodeIds& new_ids) {
  for (NodeIds* list : {&operands, &prologue.operands, &epilogue.operands}) {
    for (NodeId& id : *list) {
      id = new_ids[id];
    }
  }
}

bool Graph::has_control_flow() const {
  return std::ranges::any_of(nodes, &Node::is_control);
}

bool Node::has_open_sizes() const {
  return holds_open_size(type) ||
         std::visit([](const auto& kind) { return holds_open_size(kind); }, operation);
}

bool Graph::has_open_sizes() const {
  return std::ranges::any_of(nodes, &Node::has_open_sizes);
}

std::string_view name_of(const Operation& operation) {
  return traits_of(operation).name;
}

bool flushes_denormals(const Node& node) {
  const auto* shader = node.as<Shader>();
  return shader != nullptr ? shader->flushes_denormals
                           : traits_of(node.operation).flushes_denormals;
}

kernel::SharedFunction function_of(const Operation& operation) {
  const auto function = []<typename Kind>(const Kind& kind) -> kernel::SharedFunction {
    if constexpr (requires { kind.function; }) {
      return kind.function;
    }
    return nullptr;
  };
  return std::visit(function, operation);
}

std::optional<View> apply_view(const Node& node, const View& operand) {
  const auto apply = [&]<typename Kind>(const Kind& kind) -> std::optional<View> {
    if constexpr (Kind::traits.family == Family::view) {
      return kind.apply(operand, node.type.shape);
    }
    fail_internal(Kind::traits.name, " is not a view");
  };
  return std::visit(apply, node.operation);
}

} // namespace sennit::graph
