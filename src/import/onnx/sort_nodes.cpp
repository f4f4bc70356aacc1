// Finds which node makes each tensor, and so which nodes depend on which.
#include "import/onnx/sort_nodes.hpp"

#include "base/error.hpp"
#include "import/dependency_order.hpp"

namespace sennit::import::onnx {
namespace {

/// By tensor, the position of the node that makes it. Inputs and initializers have none.
using Producers = std::unordered_map<std::string_view, std::optional<size_t>>;

Producers find_producers(const Graph& graph) {
  Producers producers;
  const auto define = [&](const std::string& name, std::optional<size_t> node) {
    require(producers.emplace(name, node).second, "the tensor '", name, "' is defined twice");
  };
  for (const auto& [name, constant] : graph.initializers) {
    define(name, std::nullopt);
  }
  for (const TensorInfo& input : graph.inputs) {
    define(input.name, std::nullopt);
  }
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    for (const std::string& output : graph.nodes[position].outputs) {
      if (!output.empty()) {
        define(output, position);
      }
    }
  }
  for (const TensorInfo& output : graph.outputs) {
    require(producers.contains(output.name), "nothing defines the output '", output.name, "'");
  }
  return producers;
}

std::vector<DependentNode> find_dependencies(const Graph& graph) {
  const Producers producers = find_producers(graph);
  std::vector<DependentNode> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back({node.name});
    for (const std::string& input : node.inputs) {
      if (input.empty()) {
        continue;
      }
      const auto producer = producers.find(input);
      require(producer != producers.end(), "node '", node.name, "' reads the tensor '", input,
              "', which nothing defines");
      if (producer->second) {
        nodes.back().producers.push_back(*producer->second);
      }
    }
  }
  return nodes;
}

} // namespace

void sort_nodes(Graph& graph) {
  std::vector<Node> sorted;
  for (const size_t position : dependency_order(find_dependencies(graph))) {
    sorted.push_back(std::move(graph.nodes[position]));
  }
  graph.nodes = std::move(sorted);
}

} // namespace sennit::import::onnx
