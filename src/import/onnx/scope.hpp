// Lowers a model node by node, through its subgraphs and the functions that it defines.
#pragma once

#include "import/onnx/custom_operators.hpp"

namespace sennit::import::onnx {

/// Before it, broadcasting followed other rules.
constexpr int64_t oldest_opset = 7;

/// The model's graphs must be sorted, and all its operators defined.
NodeIds lower_model(graph::Builder& builder, const Model& model, const CustomOperators& custom,
                    const NodeIds& inputs);

/// The tensors of one graph by name, while it is being lowered.
class Scope {
public:
  /// What all the scopes of one lowering share.
  struct Shared {
    graph::Builder& builder;
    const Model& model;
    const CustomOperators& custom;
    /// The nodes of subgraphs and functions that were lowered so far.
    int64_t inlined = 0;
  };

  Scope(Shared& shared, const Graph& graph);

  graph::Builder& builder() const { return shared_.builder; }
  /// Returns the graph's outputs.
  Values lower(const Arguments& inputs);
  Values lower_subgraph(const Graph& graph, const Values& inputs);

private:
  /// A scope one level further down, which sees nothing of this one yet.
  Scope nested(const Graph& graph) const;
  /// Absent for an input of a function that its caller left out.
  std::optional<Value> find(const std::string& name);
  void lower_node(const Node& node);
  Values call_function(const Function& function, const Node& node, const Arguments& inputs) const;
  /// The node with the caller's attributes in place of references to them.
  Node bound(Node node) const;

  Shared& shared_;
  const Graph& graph_;
  int64_t opset_;
  int depth_ = 0;
  /// The scope whose tensors a subgraph sees.
  Scope* outer_ = nullptr;
  /// Those of the call that this scope is in, followed by the function's defaults.
  std::vector<Attribute> attributes_;
  std::unordered_map<std::string_view, std::optional<Value>> values_;
};

} // namespace sennit::import::onnx
