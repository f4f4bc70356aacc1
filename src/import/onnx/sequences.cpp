#include "import/onnx/sequences.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace sennit::import::onnx {
namespace {

/// A well-formed one, whose attributes are cheap to copy.
bool is_split(const Node& node) {
  const auto is_number = [](const Attribute& attribute) {
    return std::holds_alternative<int64_t>(attribute.value) || !attribute.reference.empty();
  };
  return node.op == "SplitToSequence" && node.outputs.size() == 1 &&
         (node.inputs.size() == 1 || node.inputs.size() == 2) && node.attributes.size() <= 2 &&
         std::ranges::all_of(node.attributes, is_number);
}

/// `splits` are those of the graphs around it, by their outputs. Adds all that it reads to `reads`.
void dissolve(Graph& graph, std::map<std::string, Node>& splits, std::set<std::string>& reads) {
  std::vector<std::string> own;
  for (const Node& node : graph.nodes) {
    if (is_split(node) && splits.emplace(node.outputs[0], node).second) {
      own.push_back(node.outputs[0]);
    }
  }
  for (Node& node : graph.nodes) {
    if (node.op == "SequenceAt" && node.inputs.size() == 2 && splits.contains(node.inputs[0])) {
      const Node& split = splits.at(node.inputs[0]);
      node.inputs[0] = split.inputs[0];
      node.inputs.insert(node.inputs.end(), split.inputs.begin() + 1, split.inputs.end());
      node.attributes = split.attributes;
    }
    for (const Attribute& attribute : node.attributes) {
      if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
        dissolve(**subgraph, splits, reads);
      }
    }
    reads.insert(node.inputs.begin(), node.inputs.end());
  }
  for (const TensorInfo& output : graph.outputs) {
    reads.insert(output.name);
  }
  std::erase_if(graph.nodes, [&](const Node& node) {
    return is_split(node) && !reads.contains(node.outputs[0]);
  });
  for (const std::string& name : own) {
    splits.erase(name);
  }
}

void dissolve(Graph& graph) {
  std::map<std::string, Node> splits;
  std::set<std::string> reads;
  dissolve(graph, splits, reads);
}

} // namespace

void dissolve_sequences(Model& model) {
  dissolve(model.graph);
  for (auto& [op, function] : model.functions) {
    dissolve(function.body);
  }
}

} // namespace sennit::import::onnx
