// The Vulkan commands that Sennit calls. They are looked up at run time: nothing links to a loader.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>

// clang-format off
#define SENNIT_INSTANCE_FUNCTIONS(X) \
  X(vkCreateDevice) X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkGetDeviceProcAddr)

/// All that Sennit asks of an instance that is not its own.
#define SENNIT_PHYSICAL_DEVICE_FUNCTIONS(X) \
  X(vkEnumerateDeviceExtensionProperties) \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties) \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define SENNIT_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) \
  X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) \
  X(vkCmdCopyBuffer) X(vkCmdCopyQueryPoolResults) X(vkCmdDispatch) X(vkCmdFillBuffer) \
  X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdResetQueryPool) X(vkCmdSetEvent) \
  X(vkCmdWriteTimestamp) \
  X(vkCreateBuffer) X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool) \
  X(vkCreateDescriptorSetLayout) X(vkCreateEvent) X(vkCreateFence) X(vkCreatePipelineCache) \
  X(vkCreatePipelineLayout) X(vkCreateQueryPool) X(vkCreateShaderModule) X(vkDestroyBuffer) \
  X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout) \
  X(vkDestroyDevice) X(vkDestroyEvent) X(vkDestroyFence) X(vkDestroyPipeline) \
  X(vkDestroyPipelineCache) X(vkDestroyPipelineLayout) X(vkDestroyQueryPool) \
  X(vkDestroyShaderModule) X(vkEndCommandBuffer) X(vkFlushMappedMemoryRanges) X(vkFreeMemory) \
  X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) X(vkGetEventStatus) \
  X(vkGetPipelineCacheData) X(vkInvalidateMappedMemoryRanges) \
  X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) X(vkResetEvent) X(vkResetFences) \
  X(vkUpdateDescriptorSets) X(vkWaitForFences)
// clang-format on

#define SENNIT_DECLARE_FUNCTION(name) PFN_##name name = nullptr;

namespace sennit::vulkan {

// Each constructor throws a resource error if a command is missing.
// NOLINTBEGIN(readability-identifier-naming): the members have Vulkan's names.

struct InstanceFunctions {
  InstanceFunctions(PFN_vkGetInstanceProcAddr find, VkInstance owner);
  SENNIT_INSTANCE_FUNCTIONS(SENNIT_DECLARE_FUNCTION)
};

struct PhysicalDeviceFunctions {
  PhysicalDeviceFunctions(PFN_vkGetInstanceProcAddr find, VkInstance owner);
  SENNIT_PHYSICAL_DEVICE_FUNCTIONS(SENNIT_DECLARE_FUNCTION)
  /// May be null.
  SENNIT_DECLARE_FUNCTION(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)
};

struct DeviceFunctions {
  DeviceFunctions(PFN_vkGetDeviceProcAddr find, VkDevice owner);
  SENNIT_DEVICE_FUNCTIONS(SENNIT_DECLARE_FUNCTION)
};
// NOLINTEND(readability-identifier-naming)

/// The entry point of the loader in that shared library, which then stays loaded for good.
PFN_vkGetInstanceProcAddr open_loader(const char* library = "libvulkan.so.1");

/// Throws a resource error for a failure, as in "cannot <action>: the device was lost".
void check(VkResult result, std::string_view action);

} // namespace sennit::vulkan

#undef SENNIT_DECLARE_FUNCTION
