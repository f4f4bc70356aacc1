// The attributes of operations by name: one list for printing, for parsing and for fold recipes.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// Calls `visit(name, pointer to member)` for each attribute of `Kind`: an operation, or an axis of
/// a window.
template <typename Kind, typename Visit>
void for_each_attribute([[maybe_unused]] Visit visit) {
  if constexpr (std::is_same_v<Kind, Input> || std::is_same_v<Kind, Result>) {
    visit("index", &Kind::index);
  } else if constexpr (std::is_same_v<Kind, Convolution>) {
    visit("window", &Kind::window);
    visit("groups", &Kind::groups);
    visit("exact_sum", &Kind::exact_sum);
    visit("input_zero_point", &Kind::input_zero_point);
  } else if constexpr (std::is_same_v<Kind, MatrixProduct>) {
    visit("input_zero_point", &Kind::input_zero_point);
  } else if constexpr (std::is_same_v<Kind, Pool>) {
    visit("window", &Kind::window);
    visit("reducer", &Kind::reducer);
  } else if constexpr (std::is_same_v<Kind, Reduce>) {
    visit("axis", &Kind::axis);
    visit("reducer", &Kind::reducer);
  } else if constexpr (std::is_same_v<Kind, Normalize>) {
    visit("axis", &Kind::axis);
    visit("epsilon", &Kind::epsilon);
  } else if constexpr (std::is_same_v<Kind, Softmax> || std::is_same_v<Kind, Gather> ||
                       std::is_same_v<Kind, Concat>) {
    visit("axis", &Kind::axis);
  } else if constexpr (std::is_same_v<Kind, Transpose>) {
    visit("permutation", &Kind::permutation);
  } else if constexpr (std::is_same_v<Kind, Slice>) {
    visit("axis", &Kind::axis);
    visit("start", &Kind::start);
    visit("step", &Kind::step);
  } else if constexpr (std::is_same_v<Kind, Shader>) {
    visit("groups", &Kind::groups);
    visit("group_size", &Kind::group_size);
    visit("arguments", &Kind::arguments);
    visit("buffers", &Kind::buffers);
    visit("outputs", &Kind::outputs);
    visit("flushes_denormals", &Kind::flushes_denormals);
    visit("is_coherent", &Kind::is_coherent);
  } else if constexpr (std::is_same_v<Kind, WindowAxis>) {
    visit("taps", &Kind::taps);
    visit("stride", &Kind::stride);
    visit("dilation", &Kind::dilation);
    visit("pad_before", &Kind::pad_before);
    visit("pad_after", &Kind::pad_after);
  } else {
    static_assert(std::is_empty_v<Kind> || std::is_same_v<Kind, Constant> ||
                      std::is_same_v<Kind, Map>,
                  "list the attributes of this operation");
  }
}

/// That of a map or a shader, and null for the other operations.
inline kernel::SharedFunction function_of(const Operation& operation) {
  if (const auto* shader = std::get_if<Shader>(&operation)) {
    return shader->function;
  }
  const auto* map = std::get_if<Map>(&operation);
  return map != nullptr ? map->function : nullptr;
}

} // namespace sennit::graph
