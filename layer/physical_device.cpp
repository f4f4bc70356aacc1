// What a physical device tells about tensors and data graphs.
#include "images.hpp"
#include "instance.hpp"
#include "memory.hpp"
#include "optical_flow.hpp"

#include <sennit/sennit.hpp>

#include <bit>

namespace sennit::layer {
namespace {

VkResult list_extensions(PhysicalDevice& device, const char* layer, uint32_t* count,
                         VkExtensionProperties* extensions) {
  const bool asks_for_all = layer == nullptr || *layer == 0;
  if (!asks_for_all && std::string_view(layer) != layer_name) {
    return device.vk.vkEnumerateDeviceExtensionProperties(device.handle, layer, count, extensions);
  }
  std::vector<VkExtensionProperties> list;
  if (asks_for_all) {
    list = device.driver_extensions;
  }
  if (device.is_served) {
    list.insert(list.end(), layer_extensions.begin(), layer_extensions.end());
  }
  return enumerate(list, count, extensions);
}

VkPhysicalDeviceToolProperties describe_tool(std::string_view name, std::string_view layer) {
  VkPhysicalDeviceToolProperties tool{.purposes = VK_TOOL_PURPOSE_ADDITIONAL_FEATURES_BIT,
                                      .description = "Tensors and data graphs, by Sennit"};
  name.copy(tool.name, sizeof tool.name - 1);
  version().copy(tool.version, sizeof tool.version - 1);
  layer.copy(tool.layer, sizeof tool.layer - 1);
  return tool;
}

VkResult list_tools(PhysicalDevice& device, uint32_t* count,
                    VkPhysicalDeviceToolProperties* tools) {
  const auto list_others = device.vk.vkGetPhysicalDeviceToolProperties;
  uint32_t others = 0;
  check(list_others(device.handle, &others, nullptr));
  std::vector<VkPhysicalDeviceToolProperties> list(others,
                                                   {type_of<VkPhysicalDeviceToolProperties>});
  check(list_others(device.handle, &others, list.data()));
  if (device.is_served) {
    list.insert(list.begin(), describe_tool("Sennit", layer_name));
    // An application that enables Arm's layers by name may look for them here.
    for (const char* kind : {"Graph", "Tensor"}) {
      const std::string stand_in = text("VK_LAYER_ML_", kind, "_Emulation");
      if (std::ranges::count(device.instance.layers, stand_in) != 0) {
        list.push_back(describe_tool(text(kind, " Layer"), stand_in));
      }
    }
  }
  return enumerate(list, count, tools, answer<VkPhysicalDeviceToolProperties>);
}

void get_features(PhysicalDevice& device, VkPhysicalDeviceFeatures2* features) {
  device.vk.vkGetPhysicalDeviceFeatures2(device.handle, features);
  if (!device.is_served) {
    return;
  }
  if (auto* tensors = find_in<VkPhysicalDeviceTensorFeaturesARM>(features->pNext)) {
    // To the driver, a tensor's descriptor is that of a storage buffer.
    answer(*tensors, {.tensorNonPacked = VK_TRUE,
                      .shaderTensorAccess = VK_TRUE,
                      .shaderStorageTensorArrayDynamicIndexing =
                          device.features.shaderStorageBufferArrayDynamicIndexing,
                      .shaderStorageTensorArrayNonUniformIndexing =
                          device.features_12.shaderStorageBufferArrayNonUniformIndexing,
                      .descriptorBindingStorageTensorUpdateAfterBind =
                          device.features_12.descriptorBindingStorageBufferUpdateAfterBind,
                      .tensors = VK_TRUE});
  }
  if (auto* graphs = find_in<VkPhysicalDeviceDataGraphFeaturesARM>(features->pNext)) {
    answer(*graphs, {.dataGraph = VK_TRUE,
                     .dataGraphUpdateAfterBind =
                         device.features_12.descriptorBindingStorageBufferUpdateAfterBind,
                     .dataGraphSpecializationConstants = VK_TRUE,
                     .dataGraphShaderModule = VK_TRUE});
  }
  if (auto* flow = find_in<VkPhysicalDeviceDataGraphOpticalFlowFeaturesARM>(features->pNext)) {
    flow->dataGraphOpticalFlow = VK_TRUE;
  }
  if (auto* buffers = find_in<VkPhysicalDeviceDescriptorBufferTensorFeaturesARM>(features->pNext)) {
    answer(*buffers, {});
  }
}

VkPhysicalDeviceTensorPropertiesARM tensor_properties(const PhysicalDevice& device) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{type_of<VkPhysicalDeviceVulkan12Properties>};
  VkPhysicalDeviceProperties2 chain{type_of<VkPhysicalDeviceProperties2>, &v12};
  device.vk.vkGetPhysicalDeviceProperties2(device.handle, &chain);
  const VkPhysicalDeviceLimits& limits = device.properties.limits;
  // Each element of an access becomes a few instructions.
  constexpr uint32_t longest_access = 256;
  return {.maxTensorDimensionCount = greatest_rank,
          .maxTensorElements = most_tensor_bytes,
          .maxPerDimensionTensorElements = most_tensor_bytes,
          .maxTensorStride = most_tensor_bytes,
          .maxTensorSize = most_tensor_bytes,
          .maxTensorShaderAccessArrayLength = longest_access,
          .maxTensorShaderAccessSize = longest_access * sizeof(double),
          .maxDescriptorSetStorageTensors = limits.maxDescriptorSetStorageBuffers,
          .maxPerStageDescriptorSetStorageTensors = limits.maxPerStageDescriptorStorageBuffers,
          .maxDescriptorSetUpdateAfterBindStorageTensors =
              v12.maxDescriptorSetUpdateAfterBindStorageBuffers,
          .maxPerStageDescriptorUpdateAfterBindStorageTensors =
              v12.maxPerStageDescriptorUpdateAfterBindStorageBuffers,
          .shaderStorageTensorArrayNonUniformIndexingNative =
              v12.shaderStorageBufferArrayNonUniformIndexingNative,
          .shaderTensorSupportedStages = VK_SHADER_STAGE_COMPUTE_BIT};
}

void get_properties(PhysicalDevice& device, VkPhysicalDeviceProperties2* properties) {
  device.vk.vkGetPhysicalDeviceProperties2(device.handle, properties);
  auto* const tensors = find_in<VkPhysicalDeviceTensorPropertiesARM>(properties->pNext);
  if (device.is_served && tensors != nullptr) {
    answer(*tensors, tensor_properties(device));
  }
}

VkFormatFeatureFlags2 tensor_features(const PhysicalDevice& device, ElementType element) {
  VkFormatFeatureFlags2 features =
      VK_FORMAT_FEATURE_2_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_2_TRANSFER_DST_BIT;
  if (device.can_shaders_access(element)) {
    features |= VK_FORMAT_FEATURE_2_TENSOR_SHADER_BIT_ARM;
  }
  if (device.can_graphs_access(element)) {
    features |= VK_FORMAT_FEATURE_2_TENSOR_DATA_GRAPH_BIT_ARM;
  }
  return features;
}

void get_format_properties(PhysicalDevice& device, VkFormat format,
                           VkFormatProperties2* properties) {
  constexpr auto aliasing = VK_FORMAT_FEATURE_2_TENSOR_IMAGE_ALIASING_BIT_ARM;
  auto* const images = find_in<VkFormatProperties3>(properties->pNext);
  if (device.is_served && is_tensor_only(format)) {
    properties->formatProperties = {};
    if (images != nullptr) {
      answer(*images, {});
    }
  } else {
    device.vk.vkGetPhysicalDeviceFormatProperties2(device.handle, format, properties);
  }
  if (!device.is_served) {
    return;
  }
  if (images != nullptr && images->linearTilingFeatures != 0) {
    images->optimalTilingFeatures |= aliasing;
  }
  if (const FlowFormat* flow = images != nullptr ? find_flow_format(format) : nullptr) {
    for (VkFormatFeatureFlags2* features :
         {&images->linearTilingFeatures, &images->optimalTilingFeatures}) {
      *features |= (*features & VK_FORMAT_FEATURE_2_TRANSFER_SRC_BIT) != 0 ? flow->feature : 0;
    }
  }
  if (auto* tensors = find_in<VkTensorFormatPropertiesARM>(properties->pNext)) {
    const std::optional<ElementType> element = element_of(format);
    tensors->linearTilingTensorFeatures = element ? tensor_features(device, *element) : 0;
    tensors->optimalTilingTensorFeatures =
        element ? tensors->linearTilingTensorFeatures | aliasing : 0;
  }
}

VkResult get_image_properties(PhysicalDevice& device, VkFormat format, VkImageType type,
                              VkImageTiling tiling, VkImageUsageFlags usage,
                              VkImageCreateFlags flags, VkImageFormatProperties* properties) {
  if (device.is_served) {
    translate_aliasing(tiling, usage);
  }
  return device.vk.vkGetPhysicalDeviceImageFormatProperties(device.handle, format, type, tiling,
                                                            usage, flags, properties);
}

VkResult get_image_properties_2(PhysicalDevice& device,
                                const VkPhysicalDeviceImageFormatInfo2* info,
                                VkImageFormatProperties2* properties) {
  VkPhysicalDeviceImageFormatInfo2 copy = *info;
  Copies copies;
  if (device.is_served) {
    Chain(copy.pNext, copies).remove<VkDataGraphOpticalFlowImageFormatInfoARM>();
    translate_aliasing(copy.tiling, copy.usage);
  }
  return device.vk.vkGetPhysicalDeviceImageFormatProperties2(device.handle, &copy, properties);
}

void get_external_properties(PhysicalDevice& device,
                             const VkPhysicalDeviceExternalTensorInfoARM* info,
                             VkExternalTensorPropertiesARM* properties) {
  if (!device.is_served) {
    return device.vk.vkGetPhysicalDeviceExternalTensorPropertiesARM(device.handle, info,
                                                                    properties);
  }
  const VkPhysicalDeviceExternalBufferInfo buffer{.sType =
                                                      type_of<VkPhysicalDeviceExternalBufferInfo>,
                                                  .usage = buffer_usage,
                                                  .handleType = info->handleType};
  VkExternalBufferProperties found{type_of<VkExternalBufferProperties>};
  device.vk.vkGetPhysicalDeviceExternalBufferProperties(device.handle, &buffer, &found);
  properties->externalMemoryProperties = found.externalMemoryProperties;
}

void add_graph_bit(const PhysicalDevice& device, VkQueueFamilyProperties& family) {
  if (device.is_served && (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) {
    family.queueFlags |= VK_QUEUE_DATA_GRAPH_BIT_ARM;
  }
}

void list_families(PhysicalDevice& device, uint32_t* count, VkQueueFamilyProperties* families) {
  device.vk.vkGetPhysicalDeviceQueueFamilyProperties(device.handle, count, families);
  for (uint32_t i = 0; families != nullptr && i < *count; ++i) {
    add_graph_bit(device, families[i]);
  }
}

void list_families_2(PhysicalDevice& device, uint32_t* count, VkQueueFamilyProperties2* families) {
  device.vk.vkGetPhysicalDeviceQueueFamilyProperties2(device.handle, count, families);
  for (uint32_t i = 0; families != nullptr && i < *count; ++i) {
    add_graph_bit(device, families[i].queueFamilyProperties);
  }
}

} // namespace

PhysicalDevice& PhysicalDevice::of(VkPhysicalDevice handle) {
  Instance& instance = Instance::of(handle);
  return instance.physical_devices.find_or_add(
      handle, [&] { return std::make_shared<PhysicalDevice>(instance, handle); });
}

PhysicalDevice::PhysicalDevice(const Instance& owner, VkPhysicalDevice device)
    : instance(owner), vk(owner.vk), handle(device) {
  uint32_t count = 0;
  check(vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, nullptr));
  driver_extensions.resize(count);
  check(vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, driver_extensions.data()));
  vk.vkGetPhysicalDeviceProperties(handle, &properties);
  is_served = properties.apiVersion >= VK_API_VERSION_1_3 &&
              !has_extension(VK_ARM_TENSORS_EXTENSION_NAME) &&
              !has_extension(VK_ARM_DATA_GRAPH_EXTENSION_NAME);
  if (!is_served) {
    return;
  }
  const bool is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  way = instance.chosen_way.value_or(is_cpu ? Way::cpu : Way::shaders);
  vk.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, nullptr);
  families.resize(count);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  features_11.pNext = &features_12;
  features_12.pNext = &features_13;
  VkPhysicalDeviceFeatures2 chain{type_of<VkPhysicalDeviceFeatures2>, &features_11};
  vk.vkGetPhysicalDeviceFeatures2(handle, &chain);
  features = chain.features;
}

bool PhysicalDevice::has_extension(std::string_view name) const {
  return std::ranges::any_of(driver_extensions, [&](auto& it) { return it.extensionName == name; });
}

uint32_t PhysicalDevice::memory_types_with(VkMemoryPropertyFlags flags) const {
  uint32_t types = 0;
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    types |= (memory.memoryTypes[type].propertyFlags & flags) == flags ? 1U << type : 0;
  }
  return types;
}

uint32_t PhysicalDevice::choose_memory_type(uint32_t allowed) const {
  const uint32_t near = allowed & memory_types_with(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  return std::countr_zero(near != 0 ? near : allowed);
}

bool PhysicalDevice::can_shaders_access(ElementType element) const {
  switch (size_of(element)) {
  case 1:
    return features_12.storageBuffer8BitAccess && features_12.shaderInt8;
  case 2:
    return features_11.storageBuffer16BitAccess &&
           (element == ElementType::f16 ? features_12.shaderFloat16 : features.shaderInt16);
  case 8:
    return element == ElementType::f64 ? features.shaderFloat64 : features.shaderInt64;
  default:
    return true;
  }
}

bool PhysicalDevice::can_graphs_access(ElementType element) const {
  return element != ElementType::f64 && (way == Way::cpu || can_shaders_access(element));
}

PFN_vkVoidFunction PhysicalDevice::find_native(const char* extension, const char* command) const {
  require(has_extension(extension) && instance.get_physical_device_proc_addr != nullptr,
          "the device has no ", extension);
  return instance.get_physical_device_proc_addr(instance.handle, command);
}

Hooks physical_device_hooks() {
  return {
      SENNIT_HOOK(vkEnumerateDeviceExtensionProperties, list_extensions),
      SENNIT_HOOK(vkGetPhysicalDeviceToolProperties, list_tools),
      SENNIT_HOOK(vkGetPhysicalDeviceFeatures2, get_features),
      SENNIT_HOOK(vkGetPhysicalDeviceProperties2, get_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceFormatProperties2, get_format_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceImageFormatProperties, get_image_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceImageFormatProperties2, get_image_properties_2),
      SENNIT_HOOK(vkGetPhysicalDeviceExternalTensorPropertiesARM, get_external_properties),
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyProperties, list_families),
      SENNIT_HOOK(vkGetPhysicalDeviceQueueFamilyProperties2, list_families_2),
  };
}

} // namespace sennit::layer
