// Tensors and their views.
#pragma once

#include "memory.hpp"
#include "tensor_records.hpp"

namespace sennit::layer {

struct TensorObject {
  TensorObject(Device& device, const VkTensorCreateInfoARM& info);

  TensorLayout layout;
  Buffer buffer;
  std::shared_ptr<const TensorRecords::Slot> slot;
};

struct TensorView {
  std::shared_ptr<const TensorObject> tensor;
  /// Of the same size as the tensor's.
  ElementType element;
};

/// A tensor that is to alias an optimally tiled image gets that image's strides.
TensorLayout choose_layout(const Device& device, const VkTensorDescriptionARM& description);

} // namespace sennit::layer
