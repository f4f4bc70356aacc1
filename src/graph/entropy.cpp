// All entropy nodes share one function, by whose address they are known.
#include "graph/entropy.hpp"

#include "graph/shader.hpp"

#include <memory>

namespace sennit::graph {
namespace {

const kernel::SharedFunction& stand_in() {
  static const kernel::SharedFunction function = [] {
    kernel::Builder code("entropy");
    for (size_t i = 0; i < shader_ids; ++i) {
      code.parameter({ElementType::i32});
    }
    const kernel::Expr result = code.parameter(kernel::Type::buffer(ElementType::u64));
    code.store(result, 0, code.as({ElementType::u64}, 0));
    return std::make_shared<const kernel::Function>(code.finish());
  }();
  return function;
}

} // namespace

bool is_entropy(const Node& node) {
  const auto* shader = node.as<Shader>();
  return shader != nullptr && shader->function == stand_in();
}

NodeId entropy(Builder& builder) {
  const Shader::Output bits{{ElementType::u64, {}}};
  return builder.shader({.function = stand_in(), .buffers = {0}, .outputs = {bits}}, {})[0];
}

size_t expose_entropy(Graph& graph) {
  const size_t given = graph.inputs.size();
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_entropy(graph[id])) {
      graph.nodes[id].operation = Input{graph.inputs.size()};
      graph.inputs.push_back(id);
    }
  }
  return graph.inputs.size() - given;
}

void freeze_entropy(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (is_entropy(node)) {
      std::get<Shader>(node.operation).function = std::make_shared<kernel::Function>(*stand_in());
    }
  }
}

} // namespace sennit::graph
