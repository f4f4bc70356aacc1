// Named tensors on their way from one graph to another.
#pragma once

#include "import/onnx/value.hpp"

namespace sennit::import::onnx {

/// Constants stay constants, and of a size list only the open elements travel. The other nodes
/// become inputs of the later graph, each once.
class SavedValues {
public:
  using Named = std::pair<std::string_view, std::optional<Value>>;

  /// The name must outlive this.
  void save(graph::Builder& builder, std::string_view name, std::optional<Value> value);

  /// The earlier graph's nodes for the last inputs.
  const graph::NodeIds& carried() const { return carried_; }
  const std::vector<std::string>& input_names() const { return input_names_; }
  /// The positions among them of the open sizes, which decide the later graph.
  const std::vector<size_t>& sizes() const { return sizes_; }
  /// Tells apart any two that restore different values from the same inputs.
  Digest identity() const { return hasher_.digest(); }

  /// From the last of `inputs`.
  std::vector<Named> restore(graph::Builder& builder, const graph::NodeIds& inputs) const;

private:
  /// A size list, whose open elements are the positions of inputs.
  struct List {
    TensorType type;
    std::vector<std::variant<int64_t, size_t>> elements;
    SENNIT_FIELDS(type, elements)
  };
  /// Or else a constant, or the position of an input.
  using Slot = std::variant<size_t, graph::Constant, List>;

  size_t carry(graph::NodeId node, std::string_view name);
  List list_of(graph::Builder& builder, std::string_view name, graph::NodeId node);

  graph::NodeId slot_for(graph::Builder& builder, std::string_view name, graph::NodeId node);

  /// Their nodes are positions in `slots_`.
  std::vector<Named> values_;
  /// The positions among them of those that were open, and so take their type from their input.
  std::vector<size_t> open_;
  std::vector<std::pair<std::string_view, Slot>> slots_;
  std::map<graph::NodeId, graph::NodeId> slot_of_node_;
  graph::NodeIds carried_;
  std::vector<size_t> sizes_;
  std::vector<std::string> input_names_;
  Hasher hasher_;
};

} // namespace sennit::import::onnx
