#include "import/onnx/saved_values.hpp"

#include "base/error.hpp"

namespace sennit::import::onnx {
namespace {

using graph::NodeId;
using graph::NodeIds;

template <typename Change>
Value with_nodes(Value value, const Change& change) {
  value.node = change(value.node);
  if (value.quantization) {
    value.quantization = {change(value.quantization->scale),
                          change(value.quantization->zero_point)};
  }
  return value;
}

} // namespace

NodeId SavedValues::slot_for(const graph::Builder& builder, std::string_view name, NodeId node) {
  const auto [entry, is_new] = slot_of_node_.try_emplace(node, slots_.size());
  const auto* constant = builder[node].as<graph::Constant>();
  if (is_new && constant != nullptr) {
    slots_.emplace_back(name, *constant);
    signature_ += '=' + constant->key().hex();
  } else if (is_new) {
    slots_.emplace_back(name, carried_.size());
    carried_.push_back(node);
    input_names_.emplace_back(name);
  }
  signature_ += '%' + std::to_string(entry->second);
  return entry->second;
}

void SavedValues::save(const graph::Builder& builder, std::string_view name,
                       std::optional<Value> value) {
  ensure(expected_.empty(), "'", name, "' is saved after an input was expected");
  signature_ += ';' + std::to_string(name.size()) + ':';
  signature_ += name;
  if (value) {
    signature_ += name_of(value->element);
    value = with_nodes(*value, [&](NodeId node) { return slot_for(builder, name, node); });
  }
  values_.emplace_back(name, value);
}

void SavedValues::expect(std::string_view name) {
  signature_ += '?' + std::to_string(name.size()) + ':';
  signature_ += name;
  expected_.push_back(name);
  input_names_.emplace_back(name);
}

std::vector<SavedValues::Named> SavedValues::restore(graph::Builder& builder,
                                                     const NodeIds& inputs) const {
  ensure(inputs.size() == input_names_.size(), "expected ", input_names_.size(), " inputs, got ",
         inputs.size());
  NodeIds nodes;
  for (const auto& [name, slot] : slots_) {
    builder.set_name(std::string(name));
    const auto* constant = std::get_if<graph::Constant>(&slot);
    nodes.push_back(constant != nullptr ? builder.constant(*constant)
                                        : inputs[std::get<size_t>(slot)]);
  }
  std::vector<Named> restored = values_;
  for (auto& [name, value] : restored) {
    if (value) {
      value = with_nodes(*value, [&](NodeId slot) { return nodes[slot]; });
    }
  }
  for (size_t i = 0; i < expected_.size(); ++i) {
    restored.emplace_back(expected_[i], Value::of(builder, inputs[carried_.size() + i]));
  }
  return restored;
}

} // namespace sennit::import::onnx
