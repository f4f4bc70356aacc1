// Kahn's algorithm, always taking the ready node that comes first in the file.
#include "import/onnx/sort_nodes.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <queue>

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

struct Dependencies {
  std::vector<std::vector<size_t>> readers;
  /// By node, how many of its inputs are still to be made.
  std::vector<size_t> waiting;
};

Dependencies find_dependencies(const Graph& graph) {
  const Producers producers = find_producers(graph);
  Dependencies dependencies;
  dependencies.readers.resize(graph.nodes.size());
  dependencies.waiting.resize(graph.nodes.size());
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    const Node& node = graph.nodes[position];
    for (const std::string& input : node.inputs) {
      if (input.empty()) {
        continue;
      }
      const auto producer = producers.find(input);
      require(producer != producers.end(), "node '", node.name, "' reads the tensor '", input,
              "', which nothing defines");
      if (producer->second) {
        dependencies.readers[*producer->second].push_back(position);
        ++dependencies.waiting[position];
      }
    }
  }
  return dependencies;
}

} // namespace

void sort_nodes(Graph& graph) {
  auto [readers, waiting] = find_dependencies(graph);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t position = 0; position < waiting.size(); ++position) {
    if (waiting[position] == 0) {
      ready.push(position);
    }
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const size_t position = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[position]));
    for (const size_t reader : readers[position]) {
      if (--waiting[reader] == 0) {
        ready.push(reader);
      }
    }
  }
  const auto stuck = std::ranges::find_if(waiting, [](size_t count) { return count > 0; });
  if (stuck != waiting.end()) {
    fail_invalid("node '", graph.nodes[stuck - waiting.begin()].name, "' depends on a cycle");
  }
  graph.nodes = std::move(sorted);
}

} // namespace sennit::import::onnx
