// Tensors and their views.
#pragma once

#include "memory.hpp"
#include "tensor_records.hpp"

namespace sennit::layer {

struct TensorObject {
  TensorObject(Device& device, const VkTensorCreateInfoARM& info);

  /// Tells shaders where the elements are.
  void publish_record() const;

  TensorLayout layout;
  Buffer buffer;
  std::shared_ptr<const TensorRecords::Slot> slot;
  /// Whether it takes the strides of an image that is bound to the same place.
  bool follows_image;
  /// Whether recorded commands depend on `layout`.
  mutable std::atomic<bool> has_fixed_layout = false;
};

struct TensorView {
  std::shared_ptr<const TensorObject> tensor;
  /// Of the same size as the tensor's.
  ElementType element;
};

/// The widest that such a tensor may have. One that is to alias an image gets that image's strides.
TensorLayout choose_layout(const Device& device, const VkTensorDescriptionARM& description);

} // namespace sennit::layer
