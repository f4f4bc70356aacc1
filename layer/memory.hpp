// The application's memory, and the buffers through which the layer uses it.
#pragma once

#include "aliases.hpp"

namespace sennit::layer {

inline constexpr VkBufferUsageFlags buffer_usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
    VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
inline constexpr VkMemoryPropertyFlags host_coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

class Memory {
public:
  Memory(const Device& device, VkDeviceMemory handle, VkDeviceSize bytes)
      : device_(device), handle_(handle), bytes_(bytes) {}

  VkDeviceSize bytes() const { return bytes_; }
  /// Vulkan allows one mapping, so on the CPU way the application shares this one. It is made on
  /// first use, and lasts until the memory is freed.
  std::byte* map();

  Aliases aliases;

private:
  const Device& device_;
  VkDeviceMemory handle_;
  VkDeviceSize bytes_;
  std::mutex mutex_;
  void* mapped_ = nullptr;
};

/// Stands for a tensor or a session in the application's memory, or for a staged copy of a tensor.
class Buffer {
public:
  /// Fills in the type and the usage of `info`.
  Buffer(Device& device, VkBufferCreateInfo info);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  VkBuffer handle() const { return handle_; }
  VkDeviceSize bytes() const { return bytes_; }
  void get_requirements(VkMemoryRequirements2& requirements) const;
  void bind(VkDeviceMemory memory, VkDeviceSize offset);
  /// Binds it to an allocation of its own, which it frees.
  void allocate();

  bool is_bound() const { return memory_ != nullptr; }
  bool overlaps(const Buffer& other) const;
  VkDeviceAddress address() const;
  /// Only for `Way::cpu`.
  std::byte* host_address() const { return memory_->map() + offset_; }

private:
  Device& device_;
  VkBuffer handle_ = VK_NULL_HANDLE;
  VkDeviceSize bytes_;
  std::shared_ptr<Memory> memory_;
  VkDeviceSize offset_ = 0;
  VkDeviceMemory own_memory_ = VK_NULL_HANDLE;
};

} // namespace sennit::layer
