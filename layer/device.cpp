// Creates devices with the features that the layer needs in place of those that it offers.
#include "device.hpp"

#include "loader_links.hpp"
#include "tensor_records.hpp"
#include "trace.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

/// Never destroyed: an application may call Vulkan from its own static destructors.
Table<void*, Device>& devices() {
  static auto* const table = new Table<void*, Device>("device");
  return *table;
}

/// Vulkan forbids a feature's own structure beside that of its version, so the version's is used
/// only if the application has it.
template <typename Version, typename Own>
void enable(Chain& chain, const Version& supported, VkBool32 Version::* in_version,
            VkBool32 Own::* in_own) {
  if (supported.*in_version == VK_FALSE) {
    return;
  }
  if (auto* const version = chain.edit<Version>()) {
    version->*in_version = VK_TRUE;
  } else {
    chain.edit_or_add<Own>().*in_own = VK_TRUE;
  }
}

void enable_core_features(VkPhysicalDeviceFeatures& features, const VkPhysicalDeviceFeatures& has) {
  features.shaderInt16 |= has.shaderInt16;
  features.shaderInt64 |= has.shaderInt64;
  features.shaderFloat64 |= has.shaderFloat64;
  features.shaderStorageBufferArrayDynamicIndexing |= has.shaderStorageBufferArrayDynamicIndexing;
}

bool enables(const VkDeviceCreateInfo& info, std::string_view extension) {
  return std::ranges::count(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount),
                            extension) != 0;
}

/// An application that enables data graphs, and names none of their features, gets them all.
bool updates_after_bind(const VkDeviceCreateInfo& info) {
  const auto* const tensors = find_in<VkPhysicalDeviceTensorFeaturesARM>(info.pNext);
  const auto* const graphs = find_in<VkPhysicalDeviceDataGraphFeaturesARM>(info.pNext);
  return (tensors != nullptr && tensors->descriptorBindingStorageTensorUpdateAfterBind) ||
         (graphs != nullptr ? graphs->dataGraphUpdateAfterBind
                            : enables(info, VK_ARM_DATA_GRAPH_EXTENSION_NAME));
}

/// Switches on what rewritten shaders, Sennit's shaders and the cutting of command buffers use.
void enable_features(const PhysicalDevice& physical, VkDeviceCreateInfo& info,
                     bool needs_late_updates, Copies& copies) {
  Chain chain(info.pNext, copies);
  const auto tensors = chain.edit_or_add<VkPhysicalDeviceTensorFeaturesARM>();
  chain.remove<VkPhysicalDeviceTensorFeaturesARM, VkPhysicalDeviceDataGraphFeaturesARM,
               VkPhysicalDeviceDataGraphOpticalFlowFeaturesARM,
               VkPhysicalDeviceDescriptorBufferTensorFeaturesARM>();

  if (auto* const all = chain.edit<VkPhysicalDeviceFeatures2>()) {
    enable_core_features(all->features, physical.features);
  } else {
    const VkPhysicalDeviceFeatures none{};
    auto* const core = copies.keep(info.pEnabledFeatures ? info.pEnabledFeatures : &none);
    enable_core_features(*core, physical.features);
    info.pEnabledFeatures = core;
  }
#define SENNIT_ENABLE(version, own, feature)                                                       \
  enable(chain, physical.features_##version, &VkPhysicalDeviceVulkan##version##Features::feature,  \
         &VkPhysicalDevice##own##Features::feature)
  SENNIT_ENABLE(11, 16BitStorage, storageBuffer16BitAccess);
  SENNIT_ENABLE(11, VariablePointers, variablePointersStorageBuffer);
  SENNIT_ENABLE(12, 8BitStorage, storageBuffer8BitAccess);
  SENNIT_ENABLE(12, ShaderFloat16Int8, shaderInt8);
  SENNIT_ENABLE(12, ShaderFloat16Int8, shaderFloat16);
  SENNIT_ENABLE(12, BufferDeviceAddress, bufferDeviceAddress);
  SENNIT_ENABLE(12, TimelineSemaphore, timelineSemaphore);
  SENNIT_ENABLE(13, Synchronization2, synchronization2);
  SENNIT_ENABLE(13, ShaderIntegerDotProduct, shaderIntegerDotProduct);
  if (tensors.shaderStorageTensorArrayNonUniformIndexing) {
    SENNIT_ENABLE(12, DescriptorIndexing, shaderStorageBufferArrayNonUniformIndexing);
  }
  if (needs_late_updates) {
    SENNIT_ENABLE(12, DescriptorIndexing, descriptorBindingStorageBufferUpdateAfterBind);
  }
#undef SENNIT_ENABLE
}

/// Returns whether there were any.
bool remove_layer_extensions(VkDeviceCreateInfo& info, Copies& copies) {
  const std::span names = copies.replace(info.ppEnabledExtensionNames, info.enabledExtensionCount);
  const size_t removed = std::ranges::remove_if(names, is_layer_extension).size();
  info.enabledExtensionCount -= removed;
  return removed != 0;
}

void load_commands(Device& device, PFN_vkGetDeviceProcAddr find) {
  const auto load = [&](const char* name, const char* alias) {
    const PFN_vkVoidFunction command = find(device.handle, name);
    return command != nullptr ? command : find(device.handle, alias);
  };
#define X(name) device.vk.name = reinterpret_cast<PFN_##name>(load(#name, #name "KHR"));
#include "device_commands.inc"
#undef X
}

void serve(Device& device, const VkDeviceCreateInfo& info) {
  const PhysicalDevice& physical = device.physical;
  device.way = physical.way;
  device.records = std::make_shared<TensorRecords>(device);
  if (device.way == Way::shaders) {
    device.compiler = std::make_shared<VulkanDevice>(
        VulkanDeviceInfo{physical.instance.handle, physical.handle, device.handle, &info,
                         physical.vk.vkGetInstanceProcAddr, device.vk.vkGetDeviceProcAddr});
  }
}

VkResult create_device(PhysicalDevice& physical, const VkDeviceCreateInfo* requested,
                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  const VkLayerDeviceLink next = take_link<VkLayerDeviceCreateInfo>(requested->pNext);
  const auto device = std::make_shared<Device>(physical);
  device->set_loader_data =
      find_loader_info<VkLayerDeviceCreateInfo>(requested->pNext, VK_LOADER_DATA_CALLBACK)
          .u.pfnSetDeviceLoaderData;

  VkDeviceCreateInfo info = *requested;
  Copies copies;
  device->is_served = physical.is_served && remove_layer_extensions(info, copies);
  if (device->is_served) {
    device->has_optical_flow = enables(*requested, VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME);
    const bool needs_late_updates = updates_after_bind(*requested);
    if (const char* const path = std::getenv("SENNIT_LAYER_TRACE"); path != nullptr && *path != 0) {
      device->trace = std::make_shared<Trace>(path);
    }
    device->has_host_work = physical.way == Way::cpu || device->trace;
    device->may_cut = device->has_host_work || needs_late_updates;
    enable_features(physical, info, needs_late_updates, copies);
    if (physical.instance.api_version < VK_API_VERSION_1_3) {
      physical.instance.warn("tensors and data graphs need Vulkan 1.3, so the instance has that "
                             "version, although the application asked for an older one");
    }
  }
  // The loader lets pass whatever the layer's manifest lists.
  for (const char* name : std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    if (is_layer_extension(name) && !physical.has_extension(name)) {
      physical.instance.warn(
          text(name, " needs a Vulkan 1.3 device that has no tensors of its own"));
      return VK_ERROR_EXTENSION_NOT_PRESENT;
    }
  }
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      next.pfnNextGetInstanceProcAddr(physical.instance.handle, "vkCreateDevice"));
  check(create(physical.handle, &info, allocator, handle));
  device->handle = *handle;
  load_commands(*device, next.pfnNextGetDeviceProcAddr);
  device->vk.vkGetDeviceProcAddr = next.pfnNextGetDeviceProcAddr;
  try {
    if (device->is_served) {
      serve(*device, info);
    }
    devices().add(dispatch_key(*handle), device);
  } catch (...) {
    device->vk.vkDestroyDevice(*handle, allocator);
    throw;
  }
  return VK_SUCCESS;
}

void destroy_device(Device& device, const VkAllocationCallbacks* allocator) {
  const auto destroy = device.vk.vkDestroyDevice;
  VkDevice handle = device.handle;
  devices().remove(dispatch_key(handle));
  destroy(handle, allocator);
}

} // namespace

Device& Device::of(const void* dispatchable) {
  return *devices().at(dispatch_key(dispatchable));
}

Hooks device_hooks() {
  return {SENNIT_HOOK(vkCreateDevice, create_device), SENNIT_HOOK(vkDestroyDevice, destroy_device)};
}

} // namespace sennit::layer
