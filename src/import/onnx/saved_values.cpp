#include "import/onnx/saved_values.hpp"

#include "base/error.hpp"
#include <algorithm>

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

size_t SavedValues::carry(NodeId node, std::string_view name) {
  carried_.push_back(node);
  input_names_.emplace_back(name);
  return carried_.size() - 1;
}

SavedValues::List SavedValues::list_of(graph::Builder& builder, std::string_view name,
                                       NodeId node) {
  List list{builder.type(node)};
  for (const Size size : Sizes(builder[node].as<graph::SizeList>()->values)) {
    if (!size.is_open()) {
      list.elements.emplace_back(static_cast<int64_t>(size));
      continue;
    }
    const auto known = std::ranges::find_if(sizes_, [&](size_t position) {
      return builder[carried_[position]].as<graph::SizeList>()->values[0].always_equals(size);
    });
    list.elements.emplace_back(
        known != sizes_.end() ? *known : sizes_.emplace_back(carry(builder.size(size), name)));
  }
  return list;
}

NodeId SavedValues::slot_for(graph::Builder& builder, std::string_view name, NodeId node) {
  const auto [entry, is_new] = slot_of_node_.try_emplace(node, slots_.size());
  if (is_new) {
    if (builder[node].is<graph::SizeList>()) {
      slots_.emplace_back(name, list_of(builder, name, node));
    } else if (builder[node].is<graph::Constant>() && !builder[node].has_open_sizes()) {
      slots_.emplace_back(name, *builder[node].as<graph::Constant>());
    } else {
      slots_.emplace_back(name, carry(node, name));
    }
    hasher_(slots_.back().second);
  }
  hasher_(entry->second);
  return entry->second;
}

void SavedValues::save(graph::Builder& builder, std::string_view name, std::optional<Value> value) {
  hasher_(name, value.has_value());
  if (value) {
    hasher_(value->element, value->quantization.has_value(), value->packed, value->float8,
            builder[value->node].is_open);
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
    if (const auto* list = std::get_if<List>(&slot)) {
      NodeIds elements;
      for (const auto& element : list->elements) {
        const auto* constant = std::get_if<int64_t>(&element);
        elements.push_back(builder.reshape(constant != nullptr ? builder.size(*constant)
                                                               : carried[std::get<size_t>(element)],
                                           {1}));
      }
      nodes.push_back(builder.convert(
          builder.reshape(builder.concat(elements, 0), list->type.shape), list->type.element));
    } else if (const auto* constant = std::get_if<graph::Constant>(&slot)) {
      nodes.push_back(builder.constant(*constant));
    } else {
      nodes.push_back(carried[std::get<size_t>(slot)]);
    }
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
