// Just enough Vulkan to run one compute shader. Nothing is destroyed: the process is short.
#pragma once

#include <sennit/tensor.hpp>

#include <vulkan/vulkan_core.h>

#include <functional>

namespace sennit::driver {

/// Throws unless `result` is a success.
void check(VkResult result);

/// Mapped for good.
struct Buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  std::span<std::byte> bytes;
  VkDeviceAddress address = 0;
};

/// The first device, with all its features of Vulkan 1.3.
class Device {
public:
  /// With `robust`, accesses out of bounds read zero and write nothing.
  explicit Device(bool robust);

  VkDevice handle() const { return device_; }
  const std::string& name() const { return name_; }
  uint32_t subgroup_size() const { return subgroup_size_; }

  Buffer make_buffer(const Tensor& contents) const;
  VkImage make_image(VkFormat format, VkExtent3D extent, VkImageUsageFlags usage) const;
  /// The commands are followed by a barrier for everything.
  VkCommandBuffer record(const std::function<void(VkCommandBuffer)>& commands) const;
  /// Submits, and waits.
  void run(VkCommandBuffer commands) const;

private:
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) const;

  std::string name_;
  uint32_t subgroup_size_ = 0;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
};

} // namespace sennit::driver
