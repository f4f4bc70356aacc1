// Which operations a queue family offers to data graphs, and the properties of each.
#include "optical_flow.hpp"

namespace sennit::layer {
namespace {

#define SENNIT_NATIVE(extension, command)                                                          \
  reinterpret_cast<PFN_##command>(device.find_native(extension, #command))

bool runs_graphs(const PhysicalDevice& device, uint32_t family) {
  return family < device.families.size() &&
         (device.families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
}

VkResult list_operations(PhysicalDevice& device, uint32_t family, uint32_t* count,
                         VkQueueFamilyDataGraphPropertiesARM* properties) {
  const auto native = device.vk.vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM;
  if (!device.is_served && device.has_extension(VK_ARM_DATA_GRAPH_EXTENSION_NAME)) {
    return native(device.handle, family, count, properties);
  }
  std::vector<VkQueueFamilyDataGraphPropertiesARM> list;
  if (runs_graphs(device, family)) {
    constexpr auto instructions =
        VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_SPIRV_EXTENDED_INSTRUCTION_SET_ARM;
    list = {{.operation = {instructions, "TOSA.001000.1", 0}},
            {.operation = {instructions, "Arm.MotionEngine.100", 0}},
            {.operation = {VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_OPTICAL_FLOW_ARM,
                           "OpticalFlow", 1}}};
  }
  return enumerate(list, count, properties, answer<VkQueueFamilyDataGraphPropertiesARM>);
}

void get_engine_properties(PhysicalDevice& device,
                           const VkPhysicalDeviceQueueFamilyDataGraphProcessingEngineInfoARM* info,
                           VkQueueFamilyDataGraphProcessingEnginePropertiesARM* properties) {
  if (!device.is_served && device.has_extension(VK_ARM_DATA_GRAPH_EXTENSION_NAME)) {
    return device.vk.vkGetPhysicalDeviceQueueFamilyDataGraphProcessingEnginePropertiesARM(
        device.handle, info, properties);
  }
  answer(*properties, {});
}

void get_tosa_properties(const PhysicalDevice& device, VkBaseOutStructure* properties) {
  require(properties->sType == VK_STRUCTURE_TYPE_QUEUE_FAMILY_DATA_GRAPH_TOSA_PROPERTIES_ARM,
          "the properties of TOSA are a VkQueueFamilyDataGraphTOSAPropertiesARM");
  constexpr VkFlags quality = VK_DATA_GRAPH_TOSA_QUALITY_ACCELERATED_ARM;
  // Those that need 64-bit integers come last.
  static constexpr VkDataGraphTOSANameQualityARM profiles[]{{"PRO-FP", quality},
                                                            {"PRO-INT", quality}};
  static constexpr VkDataGraphTOSANameQualityARM extensions[]{
      {"EXT-BF16", quality}, {"EXT-FP8E4M3", quality},     {"EXT-FP8E5M2", quality},
      {"EXT-FFT", quality},  {"EXT-DOUBLEROUND", quality}, {"EXT-INT16", quality}};
  const bool has_integers = device.can_graphs_access(ElementType::i64);
  answer(*reinterpret_cast<VkQueueFamilyDataGraphTOSAPropertiesARM*>(properties),
         {.profileCount = has_integers ? 2U : 1U,
          .pProfiles = profiles,
          .extensionCount = has_integers ? 6U : 4U,
          .pExtensions = extensions,
          .level = VK_DATA_GRAPH_TOSA_LEVEL_8K_ARM});
}

VkResult get_operation_properties(PhysicalDevice& device, uint32_t family,
                                  const VkQueueFamilyDataGraphPropertiesARM* operation,
                                  VkBaseOutStructure* properties) {
  const bool is_flow = operation->operation.operationType ==
                       VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_OPTICAL_FLOW_ARM;
  if (!device.is_served) {
    return SENNIT_NATIVE(is_flow ? VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME
                                 : VK_ARM_DATA_GRAPH_INSTRUCTION_SET_TOSA_EXTENSION_NAME,
                         vkGetPhysicalDeviceQueueFamilyDataGraphEngineOperationPropertiesARM)(
        device.handle, family, operation, properties);
  }
  if (is_flow) {
    auto* const flow = find_in<VkQueueFamilyDataGraphOpticalFlowPropertiesARM>(properties);
    require(flow != nullptr,
            "the properties of optical flow are a VkQueueFamilyDataGraphOpticalFlowPropertiesARM");
    answer(*flow, flow_properties);
  } else {
    get_tosa_properties(device, properties);
  }
  return VK_SUCCESS;
}

VkResult list_flow_formats(PhysicalDevice& device, uint32_t family,
                           const VkQueueFamilyDataGraphPropertiesARM* operation,
                           const VkDataGraphOpticalFlowImageFormatInfoARM* info, uint32_t* count,
                           VkDataGraphOpticalFlowImageFormatPropertiesARM* formats) {
  if (!device.is_served) {
    return SENNIT_NATIVE(VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME,
                         vkGetPhysicalDeviceQueueFamilyDataGraphOpticalFlowImageFormatsARM)(
        device.handle, family, operation, info, count, formats);
  }
  std::vector<VkDataGraphOpticalFlowImageFormatPropertiesARM> list;
  for (const FlowFormat& each : flow_formats) {
    if (each.serves(device, info->usage)) {
      list.push_back({.format = each.format});
    }
  }
  return enumerate(list, count, formats, answer<VkDataGraphOpticalFlowImageFormatPropertiesARM>);
}

} // namespace

Hooks operation_hooks() {
  return {
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM, list_operations),
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyDataGraphProcessingEnginePropertiesARM,
                  get_engine_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyDataGraphEngineOperationPropertiesARM,
                  get_operation_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyDataGraphOpticalFlowImageFormatsARM,
                  list_flow_formats),
  };
}

} // namespace sennit::layer
