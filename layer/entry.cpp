// The one exported function, and through it the look-up of every command.
#include "device.hpp"

#include <vulkan/vk_layer.h>

namespace sennit::layer {
namespace {

using Index = std::unordered_map<std::string_view, PFN_vkVoidFunction>;

/// Never destroyed, as the tables of instances and devices.
const Index& make_index(std::initializer_list<Hooks> lists) {
  auto* const index = new Index;
  for (const Hooks& hooks : lists) {
    for (const Hook& hook : hooks) {
      index->emplace(hook.name, hook.function);
    }
  }
  return *index;
}

PFN_vkVoidFunction look_up(const Index& index, std::string_view name) {
  auto found = index.find(name);
  if (found == index.end() && (name.ends_with("KHR") || name.ends_with("EXT"))) {
    found = index.find(name.substr(0, name.size() - 3));
  }
  return found != index.end() ? found->second : nullptr;
}

PFN_vkVoidFunction find_instance_hook(std::string_view name) {
  static const Index& index =
      make_index({messenger_hooks(), physical_device_hooks(), operation_hooks()});
  return look_up(index, name);
}

PFN_vkVoidFunction find_lifetime_hook(std::string_view name) {
  static const Index& index = make_index({instance_hooks(), device_hooks()});
  return look_up(index, name);
}

PFN_vkVoidFunction find_device_hook(std::string_view name) {
  static const Index& index =
      make_index({barrier_hooks(), binding_hooks(), command_buffer_hooks(), descriptor_hooks(),
                  dispatch_hooks(), graph_pipeline_hooks(), image_hooks(), image_view_hooks(),
                  memory_hooks(), object_data_hooks(), pipeline_cache_hooks(), queue_hooks(),
                  session_hooks(), shader_hooks(), tensor_hooks()});
  return look_up(index, name);
}

PFN_vkVoidFunction find_recording_command(const Device& device, std::string_view name,
                                          PFN_vkVoidFunction next) {
  static const Index& index = make_index({forwarding_hooks()});
  const auto mentions = [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  // Sennit's shaders disturb descriptor buffers and heaps. Once a command buffer is cut, however,
  // every command must go to its latest part, and one that the layer does not know cannot.
  const bool needs_hook =
      device.may_cut || mentions("DescriptorBuffer") || mentions("Heap") || mentions("PushData");
  return needs_hook ? look_up(index, name) : next;
}

PFN_vkVoidFunction get_device_proc_addr(Device& device, const char* command) {
  const std::string_view name = command;
  if (name == "vkGetDeviceProcAddr") {
    return SENNIT_HOOK(vkGetDeviceProcAddr, get_device_proc_addr).function;
  }
  if (name == "vkDestroyDevice") {
    return find_lifetime_hook(name);
  }
  const PFN_vkVoidFunction own = device.is_served ? find_device_hook(name) : nullptr;
  if (own != nullptr && is_extension_command(name)) {
    return own;
  }
  const PFN_vkVoidFunction next = device.vk.vkGetDeviceProcAddr(device.handle, command);
  if (next == nullptr || !device.is_served) {
    return next;
  }
  if (own != nullptr) {
    return own;
  }
  return name.starts_with("vkCmd") ? find_recording_command(device, name, next) : next;
}

PFN_vkVoidFunction get_physical_device_proc_addr(Instance& instance, const char* name) {
  const PFN_vkVoidFunction own = find_instance_hook(name);
  if (own != nullptr && is_extension_command(name)) {
    return own;
  }
  const auto next = instance.get_physical_device_proc_addr;
  return next != nullptr ? next(instance.handle, name) : nullptr;
}

PFN_vkVoidFunction get_instance_proc_addr(VkInstance handle, const char* command) noexcept try {
  const std::string_view name = command;
  if (name == "vkGetInstanceProcAddr") {
    return Hook::of<PFN_vkGetInstanceProcAddr>(name, get_instance_proc_addr).function;
  }
  if (name == "vkGetDeviceProcAddr") {
    return SENNIT_HOOK(vkGetDeviceProcAddr, get_device_proc_addr).function;
  }
  if (const PFN_vkVoidFunction own = find_lifetime_hook(name); own != nullptr || !handle) {
    return own;
  }
  PFN_vkVoidFunction own = find_instance_hook(name);
  // Applications may ask the instance for a device's commands, even before there is a device. The
  // loader does so itself for those of VK_EXT_debug_utils.
  if (own == nullptr &&
      (is_extension_command(name) || name.find("DebugUtils") != std::string_view::npos)) {
    own = find_device_hook(name);
  }
  if (own != nullptr && is_extension_command(name)) {
    return own;
  }
  const PFN_vkVoidFunction next = Instance::of(handle).vk.vkGetInstanceProcAddr(handle, command);
  return own != nullptr && next != nullptr ? own : next;
} catch (...) {
  report_exception(nullptr);
  return nullptr;
}

} // namespace
} // namespace sennit::layer

// NOLINTBEGIN(readability-identifier-naming): these names are the loader's.
extern "C" [[gnu::visibility("default")]] VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  using namespace sennit::layer;
  constexpr uint32_t version = 2;
  if (pVersionStruct->loaderLayerInterfaceVersion < version) {
    return VK_ERROR_INITIALIZATION_FAILED;
  }
  pVersionStruct->loaderLayerInterfaceVersion = version;
  pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc_addr;
  pVersionStruct->pfnGetDeviceProcAddr = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
      SENNIT_HOOK(vkGetDeviceProcAddr, get_device_proc_addr).function);
  pVersionStruct->pfnGetPhysicalDeviceProcAddr =
      Guarded<[] { return "vk_layerGetPhysicalDeviceProcAddr"; },
              get_physical_device_proc_addr>::call;
  return VK_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
