// Sennit for applications that own their Vulkan device, buffers and command buffers.
//
//   const sennit::VulkanDevice gpu({instance, physical_device, device, &device_create_info,
//                                   vkGetInstanceProcAddr, vkGetDeviceProcAddr});
//   const sennit::Plan plan = gpu.compile(model).prepare({{1, 3, 640, 640}});
//   const sennit::VulkanExecution execution(plan, {image_range}, {boxes_range});
//   execution.record(command_buffer);
//
// Sennit submits nothing to the application's queues, and links to no Vulkan library. Everything
// made through a `VulkanDevice` must be destroyed before the `VkDevice`.
#pragma once

#include <sennit/sennit.hpp>

#include <vulkan/vulkan_core.h>

#include <functional>

namespace sennit {

struct VulkanDeviceInfo {
  /// Created with an `apiVersion` of 1.3 or later.
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// What `device` was created with, or null if that was no feature. Sennit uses only the features
  /// that are switched on there, and keeps no pointer to it.
  const VkDeviceCreateInfo* create_info = nullptr;
  /// A layer passes those of the next layer.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  PFN_vkGetDeviceProcAddr get_device_proc_addr = nullptr;
  /// Optional. Begins a command buffer, calls `record` on it, submits it to a queue of the family
  /// that will run the model, and waits for it; throws if that fails. `prepare` calls it to copy
  /// constants into a discrete GPU's own memory. Without it they stay in host-visible memory,
  /// which is device-local where the device has room of that kind.
  std::function<void(const std::function<void(VkCommandBuffer)>& record)> run_commands;
};

/// An application's device. Threads may share it.
class SENNIT_API VulkanDevice {
public:
  explicit VulkanDevice(const VulkanDeviceInfo& info);

  /// `options.device` is not read. The model's plans are for `VulkanExecution`: its `run` and
  /// `check` throw, and so does `Execution`. If `cache` is given, it takes the place of the disk
  /// cache, and must stay valid until the last `prepare`. It must not be externally synchronized.
  CompiledModel compile(const Model& model, const CompileOptions& options = {},
                        VkPipelineCache cache = VK_NULL_HANDLE) const;

private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Part of a storage buffer, for a dense row-major tensor or for the arena. `offset` is a multiple
/// of 4 and of `minStorageBufferOffsetAlignment`. `bytes` covers the contents rounded up to a
/// multiple of 4, and the padding of an output may be overwritten.
struct VulkanRange {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceSize bytes = 0;
};

/// A plan of a `VulkanDevice`, bound to the application's buffers. It is immutable, and threads may
/// share it. It must live until every command buffer that it was recorded into has finished.
class SENNIT_API VulkanExecution {
public:
  /// The working memory of one run, which may be 0. Nothing in it lasts from one run to the next.
  static VkDeviceSize arena_bytes(const Plan& plan);

  /// The ranges are in the order of the model's inputs and outputs. Only inputs may overlap each
  /// other. Without `arena`, the execution allocates one of its own.
  VulkanExecution(const Plan& plan, const std::vector<VulkanRange>& inputs,
                  const std::vector<VulkanRange>& outputs,
                  const std::optional<VulkanRange>& arena = std::nullopt);

  /// Records one run into a primary or secondary command buffer, outside any render pass.
  ///
  /// It consists of dispatches and of barriers between compute shaders. The first of those orders
  /// it after earlier compute shaders on the queue, and so after earlier runs. For all else the
  /// application synchronizes as with a compute shader that reads the inputs, and reads and writes
  /// the outputs and the arena.
  ///
  /// Afterwards the compute pipeline, all descriptor sets at the compute bind point and the push
  /// constants are undefined. No other state changes.
  void record(VkCommandBuffer commands) const;

  /// Throws an invalid-input error if the last run met an index, a label or a length out of range,
  /// or divided an integer by zero; its outputs are then meaningless. Recorded commands cannot
  /// fail, so call this once that run has finished, and before the next starts.
  void check_inputs() const;

private:
  struct State;
  friend class VulkanProfiler;
  std::shared_ptr<const State> state_;
};

/// Times the steps of an execution by the device's timestamps. It must live as long as that must.
class SENNIT_API VulkanProfiler {
public:
  /// `timestamp_bits` is `timestampValidBits` of the queue family that will run the commands.
  VulkanProfiler(const VulkanExecution& execution, std::uint32_t timestamp_bits);

  /// Like `VulkanExecution::record`, but no two steps overlap.
  void record(VkCommandBuffer commands) const;
  /// For each of `Explanation::steps`. Call this once a run has finished, and before the next
  /// starts.
  std::vector<StepTime> times() const;

private:
  struct State;
  std::shared_ptr<const State> state_;
};

} // namespace sennit
