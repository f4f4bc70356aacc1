// Lowers a model node by node, through its subgraphs and the functions that it defines. The nodes
// that wait for data become the generic body of a call: see `lower`.
#pragma once

#include "import/onnx/custom_operators.hpp"
#include "import/onnx/saved_values.hpp"

namespace sennit::import::onnx {

/// What gives the nodes of a graph their meaning. It outlasts a lowering.
struct Frame {
  const Model* model = nullptr;
  const CustomOperators* custom = nullptr;
  const Graph* graph = nullptr;
  int64_t opset = 1;
  int depth = 0;
  /// Those of the call that the graph is in, followed by the function's defaults.
  std::vector<Attribute> attributes;
  /// The nodes that called those functions, from the outermost on.
  std::vector<const Node*> callers;

  /// For the model's own graph. Its graphs must be sorted, and all its operators defined.
  static Frame of(const Model& model, const CustomOperators& custom);
  Frame enter(const Graph& inner) const;
};

/// The nodes of a graph that are still to be lowered, and the outputs that are wanted of them.
struct Remainder {
  std::vector<const Node*> nodes;
  std::vector<const TensorInfo*> outputs;
  /// Whether it starts from the graph's inputs.
  bool is_whole = false;

  static Remainder whole(const Graph& graph);
};

/// The body takes the graph's inputs if the remainder is whole, and then what `values` carries.
graph::Body body_of(Frame frame, Remainder remainder, SavedValues values, std::string cause);

/// The tensors of one graph by name, while it is being lowered.
class Scope {
public:
  /// What all the scopes of one lowering share.
  struct Shared {
    graph::Builder& builder;
    /// The nodes of subgraphs and functions that were lowered so far.
    int64_t inlined = 0;
    /// The ranges that tensors have been checked for, since many layers may share one.
    std::set<Digest> checked;
  };

  Scope(Shared& shared, Frame frame) : shared_(shared), frame_(std::move(frame)) {}

  graph::Builder& builder() const { return shared_.builder; }
  Shared& shared() const { return shared_; }
  const Frame& frame() const { return frame_; }

  /// The name must outlive the scope.
  void define(std::string_view name, const std::optional<Value>& value) { values_[name] = value; }
  void define_inputs(const NodeIds& inputs);
  /// Absent for an empty optional value, and for an input of a function that its caller left out.
  std::optional<Value> find(const std::string& name);

  /// Only among the inputs and the outputs of nodes here, so it adds no constant to the graph.
  std::optional<Value> find_defined(std::string_view name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : std::nullopt;
  }

  void lower_node(const Node& node);
  /// Lowers every node that does not wait for data, so that as little as possible is lowered again
  /// when the data changes. The outputs that depend on the others are the open results of a call,
  /// whose cause is `cause` unless this graph tells a better one.
  Values lower(const Remainder& remainder, const std::string& cause = "");
  /// Likewise, with the outputs in the types that the model gives them.
  NodeIds lower_to_nodes(const Remainder& remainder, const std::string& cause = "");
  Values inline_subgraph(const Graph& graph);

private:
  /// A scope one level further down, which sees nothing of this one yet.
  Scope nested(Frame frame) const;
  Values call_function(const Function& function, const Node& node, const Node& complete,
                       const Arguments& inputs) const;
  /// The node with the caller's attributes in place of references to them.
  Node bound(Node node) const;

  Shared& shared_;
  Frame frame_;
  /// The scope whose tensors a subgraph sees.
  Scope* outer_ = nullptr;
  std::unordered_map<std::string_view, std::optional<Value>> values_;
};

} // namespace sennit::import::onnx
