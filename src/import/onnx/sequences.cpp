#include "import/onnx/sequences.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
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
      node.attributes.push_back({std::string(of_split), int64_t{1}});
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

std::string shapes_of(const std::string& sequence) {
  return sequence + "#shapes";
}

Graph* subgraph_of(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  const auto* subgraph =
      found != node.attributes.end() ? std::get_if<Subgraph>(&found->value) : nullptr;
  return subgraph != nullptr ? subgraph->get() : nullptr;
}

/// Follows sequences through one graph. Loops and branches get the shapes as further states and
/// results.
class Expander {
public:
  /// `sequences` are those that the graph can see from the start.
  Expander(std::set<std::string> sequences, std::set<std::string>& unsupported)
      : sequences_(std::move(sequences)), unsupported_(unsupported) {}

  void expand(Graph& graph) {
    for (Node& node : std::exchange(graph.nodes, {})) {
      expand(std::move(node));
    }
    graph.nodes = std::move(nodes_);
  }

  bool is_sequence(const std::string& name) const { return sequences_.contains(name); }

private:
  void expand(Node node) {
    static const std::set<std::string> makers{"SequenceConstruct", "SequenceEmpty", "SequenceErase",
                                              "SequenceInsert", "SplitToSequence"};
    static const std::set<std::string> readers{"ConcatFromSequence", "SequenceAt", "SequenceErase",
                                               "SequenceInsert", "SequenceLength"};
    const bool reads = !node.inputs.empty() && is_sequence(node.inputs[0]);
    const bool has_one_output = node.outputs.size() == 1;
    if (node.op == "SequenceMap" && reads && subgraph_of(node, "body") != nullptr) {
      expand_map(node);
      return;
    }
    if (node.op == "Loop" && subgraph_of(node, "body") != nullptr) {
      expand_loop(node, *subgraph_of(node, "body"));
    } else if (node.op == "Identity" && reads && has_one_output) {
      nodes_.push_back(
          {node.name, node.op, {shapes_of(node.inputs[0])}, {declare(node.outputs[0])}});
    } else {
      expand_operands(node, reads && readers.contains(node.op), readers.contains(node.op));
    }
    if (makers.contains(node.op) && has_one_output) {
      node.outputs.push_back(declare(node.outputs[0]));
    }
    nodes_.push_back(std::move(node));
  }

  void expand_operands(Node& node, bool reads, bool should_read) {
    const bool is_dissolved = std::ranges::count(node.attributes, of_split, &Attribute::name) != 0;
    if ((should_read && !reads && !is_dissolved) ||
        std::any_of(node.inputs.begin() + (reads ? 1 : 0), node.inputs.end(),
                    [&](const std::string& name) { return is_sequence(name); })) {
      unsupported_.insert(node.op + " with these sequences");
    }
    if (reads && node.op == "SequenceInsert") {
      node.inputs.resize(3);
      std::swap(node.inputs[1], node.inputs[2]);
    }
    if (reads) {
      node.inputs.insert(node.inputs.begin() + 1, shapes_of(node.inputs[0]));
    }
    const size_t results = node.outputs.size();
    for (const Attribute& attribute : node.attributes) {
      if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
        expand_branch(node, **subgraph, results);
      }
    }
  }

  void expand_branch(Node& node, Graph& branch, size_t results) {
    Expander inner(sequences_, unsupported_);
    inner.expand(branch);
    for (size_t i = 0, count = branch.outputs.size(); i < count; ++i) {
      if (!inner.is_sequence(branch.outputs[i].name)) {
        continue;
      }
      if (node.op != "If" || count != results) {
        unsupported_.insert(node.op + " with these sequences");
        return;
      }
      branch.outputs.push_back({shapes_of(branch.outputs[i].name)});
      if (!is_sequence(node.outputs[i])) {
        node.outputs.push_back(declare(node.outputs[i]));
      }
    }
  }

  /// The node and its body take the states from input 2 on. Only the body gives a condition before
  /// them.
  void expand_loop(Node& node, Graph& body) {
    const size_t end = node.inputs.size();
    const bool is_well_formed = end >= 2 && body.inputs.size() == end &&
                                body.outputs.size() >= end - 1 && node.outputs.size() >= end - 2;
    Expander inner(sequences_, unsupported_);
    for (size_t i = 2; is_well_formed && i < end; ++i) {
      if (is_sequence(node.inputs[i])) {
        const auto place = static_cast<int64_t>(node.inputs.size()) - 2;
        node.inputs.push_back(shapes_of(node.inputs[i]));
        body.inputs.push_back({inner.declare(body.inputs[i].name)});
        body.outputs.insert(body.outputs.begin() + place + 1,
                            {shapes_of(body.outputs[i - 1].name)});
        node.outputs.insert(node.outputs.begin() + place,
                            node.outputs[i - 2].empty() ? "" : declare(node.outputs[i - 2]));
      }
    }
    inner.expand(body);
  }

  /// A loop over the positions, which appends each of the body's results to a state.
  void expand_map(const Node& map) {
    const auto body = std::make_shared<Graph>(*subgraph_of(map, "body"));
    if (body->inputs.size() != map.inputs.size() || body->outputs.size() != map.outputs.size() ||
        map.outputs.empty()) {
      fail_invalid("node '", map.name, "': its body does not fit its inputs and outputs");
    }
    const auto named = [&](const auto&... role) { return text(map.outputs[0], '#', role...); };
    Node loop{map.name, "Loop", {named("length"), ""}, map.outputs, {{"body", body}}};
    expand({map.name, "SequenceLength", {map.inputs[0]}, {named("length")}});
    const std::vector<TensorInfo> taken =
        std::exchange(body->inputs, {{named("round")}, {named("goes on")}});
    for (size_t i = 0; i < taken.size(); ++i) {
      const Node at{map.name, "SequenceAt", {map.inputs[i], named("round")}, {taken[i].name}};
      body->nodes.insert(body->nodes.begin(),
                         is_sequence(map.inputs[i])
                             ? at
                             : Node{map.name, "Identity", {map.inputs[i]}, at.outputs});
    }
    for (const TensorInfo& given : std::exchange(body->outputs, {{named("goes on")}})) {
      const size_t i = body->outputs.size();
      expand({map.name, "SequenceEmpty", {}, {named("empty", i)}});
      loop.inputs.push_back(named("empty", i));
      body->inputs.push_back({named("before", i)});
      body->nodes.push_back(
          {map.name, "SequenceInsert", {named("before", i), given.name}, {named("after", i)}});
      body->outputs.push_back({named("after", i)});
    }
    expand(std::move(loop));
  }

  /// Returns the name of its shapes.
  std::string declare(const std::string& sequence) {
    sequences_.insert(sequence);
    return shapes_of(sequence);
  }

  std::set<std::string> sequences_;
  std::set<std::string>& unsupported_;
  std::vector<Node> nodes_;
};

} // namespace

void expand_sequences(Graph& graph, std::set<std::string>& unsupported) {
  Expander expander({}, unsupported);
  expander.expand(graph);
  if (std::ranges::any_of(graph.outputs, [&](const TensorInfo& output) {
        return expander.is_sequence(output.name);
      })) {
    unsupported.insert("sequences as inputs or outputs, maps and optionals");
  }
}

void dissolve_splits(Model& model) {
  dissolve(model.graph);
  for (auto& [op, function] : model.functions) {
    dissolve(function.body);
  }
}

} // namespace sennit::import::onnx
