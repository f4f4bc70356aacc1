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
  return producers;
}

using Names = std::set<std::string>;

Names sort_graph(Graph& graph, bool is_nested);

/// Its inputs, and what its subgraphs take from around them. Sorts those on the way.
Names find_reads(const Node& node) {
  Names reads(node.inputs.begin(), node.inputs.end());
  reads.erase("");
  for (const Attribute& attribute : node.attributes) {
    if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
      reads.merge(sort_graph(**subgraph, true));
    }
  }
  return reads;
}

/// Returns the tensors that the graph leaves to those around it.
Names sort_graph(Graph& graph, bool is_nested) {
  const Producers producers = find_producers(graph);
  Names outer;
  for (const TensorInfo& output : graph.outputs) {
    require(!output.name.empty(), "an output has no name");
    if (!producers.contains(output.name)) {
      require(is_nested, "nothing defines the output '", output.name, "'");
      outer.insert(output.name);
    }
  }
  std::vector<DependentNode> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back({node.name});
    for (const std::string& input : find_reads(node)) {
      const auto producer = producers.find(input);
      if (producer == producers.end()) {
        require(is_nested, "node '", node.name, "' reads the tensor '", input,
                "', which nothing defines");
        outer.insert(input);
      } else if (producer->second) {
        nodes.back().producers.push_back(*producer->second);
      }
    }
  }
  std::vector<Node> sorted;
  for (const size_t position : dependency_order(nodes)) {
    sorted.push_back(std::move(graph.nodes[position]));
  }
  graph.nodes = std::move(sorted);
  graph.captures = outer;
  return outer;
}

} // namespace

void sort_nodes(Graph& graph) {
  sort_graph(graph, false);
}

} // namespace sennit::import::onnx
