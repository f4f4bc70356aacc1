// Which of a model's tensors are a shader's bindings.
#pragma once

#include <sennit/reports.hpp>

#include <algorithm>

namespace sennit {

/// Null for an input or output of a network.
inline const BindingInfo* find_binding(const ModelInfo& model, const TensorInfo& tensor) {
  const auto found = std::ranges::find_if(model.bindings, [&](const BindingInfo& each) {
    return each.name == tensor.name && tensor.binding && tensor.binding->set == each.binding.set &&
           tensor.binding->binding == each.binding.binding;
  });
  return found != model.bindings.end() ? &*found : nullptr;
}

} // namespace sennit
