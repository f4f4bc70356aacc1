// The Vulkan set-up of an application that knows nothing of Sennit's internals.
#pragma once

#include "support/tensors.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::test {

/// Has one queue and one mapped buffer, under the validation layer.
class Application {
public:
  /// `features` is the chain of structures that the device is created with.
  explicit Application(const void* features = nullptr);
  ~Application();
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  /// Without `run_commands`.
  const VulkanDeviceInfo& info() const { return info_; }

  /// A new part of the buffer that holds a copy of the tensor.
  VulkanRange place(const Tensor& contents);
  /// A new part of the buffer, full of NaNs.
  VulkanRange reserve(size_t bytes);
  /// The range's memory, where it is.
  Tensor view(const VulkanRange& range, const TensorType& type) const;
  /// Whether nothing has been written between the ranges.
  bool has_untouched_gaps() const;

  VkCommandBuffer record(const std::function<void(VkCommandBuffer)>& commands,
                         VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  /// Waits for it.
  void submit(VkCommandBuffer commands) const;

private:
  void create_buffer();

  VkDeviceQueueCreateInfo queue_info_{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
  VkDeviceCreateInfo device_info_{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
  VulkanDeviceInfo info_;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  std::byte* data_ = nullptr;
  std::vector<VulkanRange> ranges_;
};

/// Makes the writes of one stage visible to the next.
void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after);

} // namespace sennit::test
