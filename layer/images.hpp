// Images that share their memory with tensors.
//
// Such an image is made linear, whatever the application asked for, and the tensor gets the strides
// that the driver gives a linear image of its size. So nothing is ever copied between the two.
// A linear tensor without strides is packed, until such an image is bound to the same place.
#pragma once

#include "device.hpp"
#include "tensor_layout.hpp"

namespace sennit::layer {

/// Changes the two into what the driver gets. Returns whether that changed the tiling.
bool translate_aliasing(VkImageTiling& tiling, VkImageUsageFlags& usage);

inline void translate_layout(VkImageLayout& layout) {
  layout = layout == VK_IMAGE_LAYOUT_TENSOR_ALIASING_ARM ? VK_IMAGE_LAYOUT_GENERAL : layout;
}

struct LinearImage {
  VkImage handle;
  VkExtent3D extent;
  /// Whether the application takes it for an optimally tiled one.
  bool seems_optimal = false;
};

/// The last axis is a texel, and the three before it are columns, rows and slices. Absent if the
/// device has no linear image of that size.
std::optional<TensorLayout> layout_as_image(const Device& device, const TensorType& type);
/// Likewise for an image that exists. Absent if its size is not the tensor's.
std::optional<TensorLayout> layout_as_image(const Device& device, const TensorType& type,
                                            const LinearImage& image);

} // namespace sennit::layer
