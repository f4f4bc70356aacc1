#include "support/vulkan.hpp"

#include "compile/devices.hpp"
#include "runtime/vulkan/features.hpp"
#include "runtime/vulkan/instance.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <optional>

namespace sennit::test {
namespace {

template <typename Function>
Function system_command(VkInstance instance, const char* name) {
  return reinterpret_cast<Function>(vulkan::open_loader()(instance, name));
}

#define SYSTEM(instance, name) system_command<PFN_##name>(instance, #name)

VkBool32 fail_the_test(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                       const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  ADD_FAILURE() << data->pMessageIdName << ": " << data->pMessage;
  return VK_FALSE;
}

const VkDebugUtilsMessengerCreateInfoEXT messenger_info{
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                   VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    .pfnUserCallback = fail_the_test};

std::map<VkInstance, VkDebugUtilsMessengerEXT> messengers;

VkResult create_instance(const VkInstanceCreateInfo* asked, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  const char* const layer = "VK_LAYER_KHRONOS_validation";
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                              VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
  const VkBool32 on = VK_TRUE;
  const VkBool32 off = VK_FALSE;
  const auto setting = [&](const char* name, const VkBool32& value) {
    return VkLayerSettingEXT{layer, name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &value};
  };
  // Without the second, the layer does not look at what shaders access.
  const std::array settings{
      setting("validate_sync", on), setting("syncval_shader_accesses_heuristic", on),
      setting("enable_message_limit", off), setting("check_shaders_caching", off)};
  const VkLayerSettingsCreateInfoEXT settings_info{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                                   &messenger_info, settings.size(),
                                                   settings.data()};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pNext = &settings_info,
                                  .pApplicationInfo = asked->pApplicationInfo,
                                  .enabledLayerCount = 1,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = extensions.size(),
                                  .ppEnabledExtensionNames = extensions.data()};
  const VkResult result = SYSTEM(nullptr, vkCreateInstance)(&info, allocator, instance);
  if (result != VK_SUCCESS) {
    return result;
  }
  return SYSTEM(*instance, vkCreateDebugUtilsMessengerEXT)(*instance, &messenger_info, nullptr,
                                                           &messengers[*instance]);
}

void destroy_instance(VkInstance instance, const VkAllocationCallbacks* allocator) {
  SYSTEM(instance, vkDestroyDebugUtilsMessengerEXT)(instance, messengers.at(instance), nullptr);
  SYSTEM(instance, vkDestroyInstance)(instance, allocator);
}

PFN_vkVoidFunction find_command(VkInstance instance, const char* name) {
  if (std::string_view(name) == "vkCreateInstance") {
    return reinterpret_cast<PFN_vkVoidFunction>(create_instance);
  }
  if (std::string_view(name) == "vkDestroyInstance") {
    return reinterpret_cast<PFN_vkVoidFunction>(destroy_instance);
  }
  return system_command<PFN_vkVoidFunction>(instance, name);
}

void shrink_limits(vulkan::Target& target) {
  const vulkan::Target least;
  target.most_group_invocations = least.most_group_invocations;
  target.most_group_size = least.most_group_size;
  target.most_groups = least.most_groups;
  target.shared_memory_bytes = least.shared_memory_bytes;
  target.most_buffer_bytes = least.most_buffer_bytes;
  target.buffer_alignment = least.buffer_alignment;
  target.most_buffers = least.most_buffers;
  target.push_constant_bytes = least.push_constant_bytes;
}

void apply(const VulkanSetup& setup, vulkan::Hardware& hardware) {
  vulkan::Target& target = hardware.target;
  target.is_cpu = target.is_cpu && !setup.gpu_tiles;
  hardware.shares_memory = !setup.staged;
  if (setup.small_limits) {
    shrink_limits(target);
  }
  if (setup.bare) {
    vulkan::Features(vulkan::Target{}).copy_to(target);
    target.has_subgroup_arithmetic = false;
  }
  if (setup.adjust != nullptr) {
    setup.adjust(target);
  }
}

/// What all tests of a program share.
struct Shared {
  std::optional<vulkan::Instance> instance;
  std::list<std::pair<VulkanSetup, vulkan::SharedDevice>> devices;
  std::list<std::pair<std::pair<VulkanSetup, std::string>, std::unique_ptr<pipeline::Compiler>>>
      compilers;
};

/// Destroys that while the layer's own statics exist, so the layer reports any object that is left.
class Sharing final : public testing::Environment {
public:
  void TearDown() override { objects = {}; }

  Shared objects;
};

Shared& shared = static_cast<Sharing*>(testing::AddGlobalTestEnvironment(new Sharing))->objects;

template <typename Key, typename Value>
Value& find_or_add(std::list<std::pair<Key, Value>>& entries, const Key& key) {
  const auto found = std::ranges::find(entries, key, &std::pair<Key, Value>::first);
  return (found != entries.end() ? *found : entries.emplace_back(key, Value{})).second;
}

} // namespace

PFN_vkGetInstanceProcAddr validating_loader() {
  return find_command;
}

vulkan::SharedDevice vulkan_device(const VulkanSetup& setup) {
  const vulkan::Instance& instance =
      shared.instance ? *shared.instance : shared.instance.emplace(validating_loader());
  auto& device = find_or_add(shared.devices, setup);
  if (!device) {
    device = instance.open(instance.best_device(),
                           [&](vulkan::Hardware& hardware) { apply(setup, hardware); });
  }
  return device;
}

pipeline::Compiler& vulkan_compiler(const VulkanSetup& setup, const CompileOptions& options) {
  auto& compiler = find_or_add(shared.compilers, {setup, key_of(options)});
  if (!compiler) {
    compiler = new_compiler(options, pipeline::make_vulkan_backend(options, vulkan_device(setup)));
  }
  return *compiler;
}

} // namespace sennit::test
