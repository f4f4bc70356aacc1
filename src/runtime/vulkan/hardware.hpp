// What a physical device offers, as plain data.
#pragma once

#include "base/digest.hpp"
#include "runtime/vulkan/functions.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

struct Hardware {
  Target target;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_OTHER;
  VkPhysicalDeviceMemoryProperties memory{};
  /// For one buffer in memory of its own.
  size_t most_allocation_bytes = 0;
  /// Whether shaders reach the host's memory at full speed, so that staging would gain nothing.
  bool shares_memory = false;
  double nanoseconds_per_tick = 0;
  /// Equal for drivers that can use each other's pipeline caches.
  Digest driver;
};

/// With every optional feature that the device has. Throws a resource error below Vulkan 1.3.
Hardware describe(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device);

} // namespace sennit::vulkan
