// Named tensors on their way from one graph to another.
#pragma once

#include "import/onnx/value.hpp"

namespace sennit::import::onnx {

/// Constants stay constants. The other nodes become inputs of the later graph, each once.
class SavedValues {
public:
  using Named = std::pair<std::string_view, std::optional<Value>>;

  /// The name must outlive this.
  void save(const graph::Builder& builder, std::string_view name, std::optional<Value> value);
  /// Names one more input, of any type. These follow all that are saved.
  void expect(std::string_view name);

  /// The earlier graph's nodes for the first inputs.
  const graph::NodeIds& carried() const { return carried_; }
  const std::vector<std::string>& input_names() const { return input_names_; }
  /// Tells apart any two that restore different values from the same inputs.
  const std::string& signature() const { return signature_; }

  std::vector<Named> restore(graph::Builder& builder, const graph::NodeIds& inputs) const;

private:
  /// A constant, or the position of an input.
  using Slot = std::variant<size_t, graph::Constant>;

  graph::NodeId slot_for(const graph::Builder& builder, std::string_view name, graph::NodeId node);

  /// Their nodes are positions in `slots_`.
  std::vector<Named> values_;
  std::vector<std::pair<std::string_view, Slot>> slots_;
  std::map<graph::NodeId, graph::NodeId> slot_of_node_;
  std::vector<std::string_view> expected_;
  graph::NodeIds carried_;
  std::vector<std::string> input_names_;
  std::string signature_;
};

} // namespace sennit::import::onnx
