// What the loader adds to the chain of an instance's or device's creation.
#pragma once

#include "base/error.hpp"
#include "structures.hpp"

#include <vulkan/vk_layer.h>

namespace sennit::layer {

template <>
inline constexpr VkStructureType type_of<VkLayerInstanceCreateInfo> =
    VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO;
template <>
inline constexpr VkStructureType type_of<VkLayerDeviceCreateInfo> =
    VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;

template <typename Info>
Info& find_loader_info(const void* chain, VkLayerFunction function) {
  for (const auto* info = find_in<Info>(chain); info != nullptr;
       info = find_in<Info>(info->pNext)) {
    if (info->function == function) {
      return const_cast<Info&>(*info);
    }
  }
  fail_invalid("the layer was not called by the Vulkan loader");
}

/// Returns the way to the next layer, and leaves that layer its own.
template <typename Info>
auto take_link(const void* chain) {
  auto*& link = find_loader_info<Info>(chain, VK_LAYER_LINK_INFO).u.pLayerInfo;
  const auto own = *link;
  link = own.pNext;
  return own;
}

} // namespace sennit::layer
