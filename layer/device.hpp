// A device, and all that the layer knows about its objects.
#pragma once

#include "instance.hpp"

#include <map>
#include <thread>

namespace sennit {
class VulkanDevice;
}

namespace sennit::layer {

struct BinarySemaphore;
struct CommandBuffer;
struct DescriptorSet;
struct GraphPipeline;
struct ImageView;
struct LinearImage;
class Memory;
class PipelineCache;
struct Queue;
class Session;
struct SetLayout;
struct ShaderModule;
struct TensorObject;
class TensorRecords;
struct TensorView;
class Trace;
struct UpdateTemplate;

/// The next layer's. One that is null under its own name is taken from its KHR extension.
struct DeviceCommands {
#define X(name) PFN_##name name = nullptr;
#include "device_commands.inc"
#undef X
};

struct Device {
  using Handle = VkDevice;
  static Device& of(const void* dispatchable);
  VkResult fail() const noexcept { return physical.fail(); }

  const PhysicalDevice& physical;
  VkDevice handle = VK_NULL_HANDLE;
  DeviceCommands vk;
  /// Makes a command buffer that the layer allocated fit for the layers below.
  VkResult (*set_loader_data)(VkDevice, void*) = nullptr;
  /// False unless the application switched on the layer's extensions. The layer then has no hook on
  /// the device but that of its destruction.
  bool is_served = false;
  Way way = Way::shaders;
  /// Whether each dispatch has a part that the host runs: on the CPU way, or to trace it.
  bool has_host_work = false;
  /// Whether a dispatch may cut its command buffer: for such work, or if the application may
  /// update tensors' descriptors after binding them.
  bool may_cut = false;
  /// Whether the application switched it on. Only then does the layer keep track of image views.
  bool has_optical_flow = false;
  /// Only for `Way::shaders`.
  std::shared_ptr<const VulkanDevice> compiler;
  /// Null unless `SENNIT_LAYER_TRACE` names a file.
  std::shared_ptr<Trace> trace;

  // Whatever the application leaves behind is destroyed from the bottom up.
  std::shared_ptr<TensorRecords> records;
  Table<VkDeviceMemory, Memory> memories{"memory"};
  Table<VkImage, const LinearImage> linear_images{"linear image"};
  /// The extent of each image that optical flow could use.
  Table<VkImage, const VkExtent3D> flow_images{"image for optical flow"};
  Table<VkImageView, const ImageView> image_views{"image view for optical flow"};
  Table<VkTensorARM, TensorObject> tensors{"tensor"};
  Table<VkTensorViewARM, const TensorView> views{"tensor view"};
  Table<VkShaderModule, const ShaderModule> modules{"shader module with a data graph"};
  Table<VkPipelineCache, PipelineCache> caches{"pipeline cache"};
  Table<VkPipeline, const GraphPipeline> graphs{"data graph pipeline"};
  Table<VkDataGraphPipelineSessionARM, Session> sessions{"session"};
  /// Only those with descriptors that graphs can use, and likewise the sets.
  Table<VkDescriptorSetLayout, const SetLayout> set_layouts{"descriptor set layout"};
  Table<VkDescriptorSet, DescriptorSet> sets{"descriptor set with tensors"};
  Table<VkPipelineLayout, const std::vector<std::shared_ptr<const SetLayout>>> pipeline_layouts{
      "pipeline layout"};
  Table<VkDescriptorUpdateTemplate, const UpdateTemplate> templates{"update template"};
  /// The queue family of each.
  Table<VkCommandPool, const uint32_t> command_pools{"command pool"};
  Table<VkCommandBuffer, CommandBuffer> command_buffers{"command buffer"};
  Table<VkSemaphore, BinarySemaphore> binary_semaphores{"binary semaphore"};
  Table<VkQueue, Queue> queues{"queue"};

  /// Guards the members below it.
  std::mutex mutex;
  /// Of the last graph pipeline that each thread failed to create.
  std::map<std::thread::id, std::string> failure_logs;
  /// For the objects that the driver does not know, by slot and object.
  std::map<std::pair<VkPrivateDataSlot, uint64_t>, uint64_t> private_data;
};

} // namespace sennit::layer
