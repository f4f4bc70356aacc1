// The images of optical flow, which are copied to and from a session's memory.
#pragma once

#include "graph.hpp"

namespace sennit::layer {

/// Of its first level and layer.
struct ImageView {
  VkImage image;
  VkFormat format;
  VkExtent3D extent;
  VkImageSubresourceLayers subresource;
};

/// If optical flow could use such an image, makes it fit for copies, and returns true. `info` is
/// the caller's own copy.
bool prepare_for_flow(const Device& device, VkImageCreateInfo& info, Copies& copies);

struct ImageCopy {
  const ImageView* view;
  /// That of the image before and afterwards.
  VkImageLayout layout;
  bool is_into_image;
  VkBuffer buffer;
  VkDeviceSize offset;
};

/// With barriers that order it among compute shaders and the host.
void record_image_copy(const DeviceCommands& vk, VkCommandBuffer commands, const ImageCopy& copy);

} // namespace sennit::layer
