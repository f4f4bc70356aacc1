// Keeps the names, tags and private data of the layer's own objects from the driver, which would
// take their handles for its own. Some of these hooks also see devices that the layer leaves alone.
#include "command_buffer.hpp"
#include "descriptors.hpp"
#include "shaders.hpp"

namespace sennit::layer {
namespace {

bool is_own(const Device& device, VkObjectType type, uint64_t handle) {
  if (!device.is_served) {
    return false;
  }
  switch (type) {
  case VK_OBJECT_TYPE_TENSOR_ARM:
  case VK_OBJECT_TYPE_TENSOR_VIEW_ARM:
  case VK_OBJECT_TYPE_DATA_GRAPH_PIPELINE_SESSION_ARM:
    return true;
  case VK_OBJECT_TYPE_PIPELINE:
    return device.graphs.find(reinterpret_cast<VkPipeline>(handle)) != nullptr;
  case VK_OBJECT_TYPE_SHADER_MODULE: {
    const auto module = device.modules.find(reinterpret_cast<VkShaderModule>(handle));
    return module && module->has_graph;
  }
  case VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE: {
    const auto pattern =
        device.templates.find(reinterpret_cast<VkDescriptorUpdateTemplate>(handle));
    return pattern && pattern->is_own;
  }
  default:
    return false;
  }
}

VkResult set_name(Device& device, const VkDebugUtilsObjectNameInfoEXT* info) {
  return is_own(device, info->objectType, info->objectHandle)
             ? VK_SUCCESS
             : device.vk.vkSetDebugUtilsObjectNameEXT(device.handle, info);
}

VkResult set_tag(Device& device, const VkDebugUtilsObjectTagInfoEXT* info) {
  return is_own(device, info->objectType, info->objectHandle)
             ? VK_SUCCESS
             : device.vk.vkSetDebugUtilsObjectTagEXT(device.handle, info);
}

template <auto next, typename... Label>
void forward_label(VkCommandBuffer handle, Label... label) noexcept try {
  const Device& device = Device::of(handle);
  const std::shared_ptr<const CommandBuffer> commands = device.command_buffers.find(handle);
  (device.vk.*next)(commands ? commands->part : handle, label...);
} catch (...) {
  report_exception(nullptr);
}

VkResult set_private_data(Device& device, VkObjectType type, uint64_t object,
                          VkPrivateDataSlot slot, uint64_t data) {
  if (!is_own(device, type, object)) {
    return device.vk.vkSetPrivateData(device.handle, type, object, slot, data);
  }
  const std::scoped_lock lock(device.mutex);
  device.private_data[{slot, object}] = data;
  return VK_SUCCESS;
}

void get_private_data(Device& device, VkObjectType type, uint64_t object, VkPrivateDataSlot slot,
                      uint64_t* data) {
  if (!is_own(device, type, object)) {
    return device.vk.vkGetPrivateData(device.handle, type, object, slot, data);
  }
  const std::scoped_lock lock(device.mutex);
  *data = device.private_data[{slot, object}];
}

/// The driver may give the handle to a later slot, which must start with zeros.
void destroy_slot(Device& device, VkPrivateDataSlot slot, const VkAllocationCallbacks* allocator) {
  const std::scoped_lock lock(device.mutex);
  std::erase_if(device.private_data, [&](const auto& entry) { return entry.first.first == slot; });
  device.vk.vkDestroyPrivateDataSlot(device.handle, slot, allocator);
}

} // namespace

Hooks object_data_hooks() {
#define SENNIT_LABEL(name) Hook::of<PFN_##name>(#name, forward_label<&DeviceCommands::name>)
  return {SENNIT_LABEL(vkCmdBeginDebugUtilsLabelEXT),
          SENNIT_LABEL(vkCmdEndDebugUtilsLabelEXT),
          SENNIT_LABEL(vkCmdInsertDebugUtilsLabelEXT),
          SENNIT_HOOK(vkSetDebugUtilsObjectNameEXT, set_name),
          SENNIT_HOOK(vkSetDebugUtilsObjectTagEXT, set_tag),
          SENNIT_HOOK(vkSetPrivateData, set_private_data),
          SENNIT_HOOK(vkGetPrivateData, get_private_data),
          SENNIT_HOOK(vkDestroyPrivateDataSlot, destroy_slot)};
}

} // namespace sennit::layer
