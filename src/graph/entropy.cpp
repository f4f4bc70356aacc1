// All entropy nodes share one function, by whose address they are known.
#include "graph/entropy.hpp"

#include "graph/shader.hpp"

#include <memory>

namespace sennit::graph {
namespace {

constexpr int64_t no_seed = -1;

const kernel::SharedFunction& stand_in() {
  static const kernel::SharedFunction function = [] {
    kernel::Builder code("entropy");
    for (size_t i = 0; i < shader_ids; ++i) {
      code.parameter({ElementType::i32});
    }
    // The stream's identity, and its seed or `no_seed`.
    code.parameter(kernel::index_type);
    code.parameter(kernel::index_type);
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

NodeId entropy(Builder& builder, const RandomStream& stream) {
  const Shader shader{
      .function = stand_in(),
      .arguments = {static_cast<int64_t>(stream.identity), stream.seed ? *stream.seed : no_seed},
      .buffers = {0},
      .outputs = {{{ElementType::u64, {}}}}};
  return builder.shader(shader, {})[0];
}

std::vector<RandomStream> expose_entropy(Graph& graph) {
  std::vector<RandomStream> streams;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_entropy(graph[id])) {
      const std::vector<int64_t>& arguments = graph[id].as<Shader>()->arguments;
      streams.push_back(
          {static_cast<uint64_t>(arguments[0]),
           arguments[1] != no_seed ? std::optional<uint32_t>(arguments[1]) : std::nullopt});
      graph.nodes[id].operation = Input{graph.inputs.size()};
      graph.inputs.push_back(id);
    }
  }
  return streams;
}

void freeze_entropy(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (is_entropy(node)) {
      std::get<Shader>(node.operation).function = std::make_shared<kernel::Function>(*stand_in());
    }
  }
}

} // namespace sennit::graph
