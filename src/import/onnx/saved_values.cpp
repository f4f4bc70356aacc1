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
  hasher_(constant != nullptr);
  if (is_new && constant != nullptr) {
    slots_.emplace_back(name, *constant);
    hasher_(*constant);
  } else if (is_new) {
    slots_.emplace_back(name, carried_.size());
    carried_.push_back(node);
    input_names_.emplace_back(name);
  }
  hasher_(entry->second);
  return entry->second;
}

void SavedValues::save(const graph::Builder& builder, std::string_view name,
                       std::optional<Value> value) {
  hasher_(name, value.has_value());
  if (value) {
    hasher_(value->element, value->quantization.has_value(), builder[value->node].is_open);
    if (builder[value->node].is_open) {
      open_.push_back(values_.size());
    }
    value = with_nodes(*value, [&](NodeId node) { return slot_for(builder, name, node); });
  }
  values_.emplace_back(name, value);
}

std::vector<SavedValues::Named> SavedValues::restore(graph::Builder& builder,
                                                     const NodeIds& inputs) const {
  const std::span carried = std::span(inputs).last(carried_.size());
  NodeIds nodes;
  for (const auto& [name, slot] : slots_) {
    builder.set_name(std::string(name));
    const auto* constant = std::get_if<graph::Constant>(&slot);
    nodes.push_back(constant != nullptr ? builder.constant(*constant)
                                        : carried[std::get<size_t>(slot)]);
  }
  std::vector<Named> restored = values_;
  for (auto& [name, value] : restored) {
    if (value) {
      value = with_nodes(*value, [&](NodeId slot) { return nodes[slot]; });
    }
  }
  for (const size_t position : open_) {
    if (std::optional<Value>& value = restored[position].second) {
      value = Value::of(builder, value->node);
    }
  }
  return restored;
}

} // namespace sennit::import::onnx
