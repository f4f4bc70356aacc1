// Creating instances, and telling the application what went wrong.
#include "instance.hpp"

#include "loader_links.hpp"

#include <cstdio>
#include <cstdlib>

namespace sennit::layer {
namespace {

/// Never destroyed: an application may call Vulkan from its own static destructors.
Table<void*, Instance>& instances() {
  static auto* const table = new Table<void*, Instance>("instance");
  return *table;
}

void print(const char* message) {
  std::fprintf(stderr, "%s: %s\n", layer_name, message);
}

VkResult result_for(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::invalid:
    return VK_ERROR_VALIDATION_FAILED;
  case ErrorKind::unsupported:
    return VK_ERROR_FEATURE_NOT_PRESENT;
  case ErrorKind::resource:
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  case ErrorKind::internal:
  case ErrorKind::cancelled:
    break;
  }
  return VK_ERROR_UNKNOWN;
}

void report_error(const Instance* instance, const char* message) noexcept {
  try {
    if (instance != nullptr) {
      return instance->report(VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT, message);
    }
  } catch (...) {
    print("an error could not be sent to the debug messengers");
  }
  print(message);
}

std::optional<Way> read_chosen_way() {
  const char* const variable = std::getenv("SENNIT_LAYER_DEVICE");
  const std::string_view choice = variable != nullptr ? variable : "";
  if (choice.empty()) {
    return std::nullopt;
  }
  require(choice == "cpu" || choice == "vulkan", "SENNIT_LAYER_DEVICE is '", choice,
          "': expected cpu or vulkan");
  return choice == "cpu" ? Way::cpu : Way::shaders;
}

VkResult create_instance(const VkInstanceCreateInfo* requested,
                         const VkAllocationCallbacks* allocator, VkInstance* handle) noexcept try {
  const auto instance = std::make_shared<Instance>();
  instance->chosen_way = read_chosen_way();
  VkApplicationInfo application = requested->pApplicationInfo != nullptr
                                      ? *requested->pApplicationInfo
                                      : VkApplicationInfo{type_of<VkApplicationInfo>};
  instance->api_version = application.apiVersion;
  std::copy_n(requested->ppEnabledLayerNames, requested->enabledLayerCount,
              std::back_inserter(instance->layers));
  application.apiVersion = std::max(application.apiVersion, VK_API_VERSION_1_3);
  VkInstanceCreateInfo info = *requested;
  info.pApplicationInfo = &application;

  const VkLayerInstanceLink next = take_link<VkLayerInstanceCreateInfo>(info.pNext);
  const PFN_vkGetInstanceProcAddr find = next.pfnNextGetInstanceProcAddr;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  check(create(&info, allocator, handle));

  instance->handle = *handle;
#define X(name) instance->vk.name = reinterpret_cast<PFN_##name>(find(*handle, #name));
#include "instance_commands.inc"
#undef X
  instance->vk.vkGetInstanceProcAddr = find;
  instance->get_physical_device_proc_addr = next.pfnNextGetPhysicalDeviceProcAddr;
  instances().add(dispatch_key(*handle), instance);
  return VK_SUCCESS;
} catch (...) {
  return report_exception(nullptr);
}

void destroy_instance(Instance& instance, const VkAllocationCallbacks* allocator) {
  const std::shared_ptr<Instance> doomed = instances().remove(dispatch_key(instance.handle));
  instance.vk.vkDestroyInstance(instance.handle, allocator);
}

VkResult create_messenger(Instance& instance, const VkDebugUtilsMessengerCreateInfoEXT* info,
                          const VkAllocationCallbacks* allocator,
                          VkDebugUtilsMessengerEXT* handle) {
  check(instance.vk.vkCreateDebugUtilsMessengerEXT(instance.handle, info, allocator, handle));
  const std::scoped_lock lock(instance.messengers_mutex);
  instance.messengers[*handle] = *info;
  return VK_SUCCESS;
}

void destroy_messenger(Instance& instance, VkDebugUtilsMessengerEXT handle,
                       const VkAllocationCallbacks* allocator) {
  {
    const std::scoped_lock lock(instance.messengers_mutex);
    instance.messengers.erase(handle);
  }
  instance.vk.vkDestroyDebugUtilsMessengerEXT(instance.handle, handle, allocator);
}

} // namespace

bool is_layer_extension(std::string_view name) {
  return std::ranges::any_of(layer_extensions,
                             [&](auto& own) { return own.extensionName == name; });
}

Instance& Instance::of(const void* dispatchable) {
  return *instances().at(dispatch_key(dispatchable));
}

void Instance::report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                      const std::string& message) const {
  constexpr VkDebugUtilsMessageTypeFlagsEXT type = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT;
  const VkDebugUtilsMessengerCallbackDataEXT data{.sType =
                                                      type_of<VkDebugUtilsMessengerCallbackDataEXT>,
                                                  .pMessageIdName = layer_name,
                                                  .pMessage = message.c_str()};
  // vkSubmitDebugUtilsMessageEXT would deadlock in the commands for which the loader holds its
  // lock.
  const std::scoped_lock lock(messengers_mutex);
  bool was_heard = false;
  for (const auto& [messenger, listener] : messengers) {
    if ((listener.messageSeverity & severity) != 0 && (listener.messageType & type) != 0) {
      listener.pfnUserCallback(severity, type, &data, listener.pUserData);
      was_heard = true;
    }
  }
  if (!was_heard) {
    print(message.c_str());
  }
}

VkResult report_exception(const Instance* instance) noexcept {
  try {
    throw;
  } catch (const DriverError& error) {
    return error.result;
  } catch (const std::bad_alloc&) {
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  } catch (const Error& error) {
    report_error(instance, error.what());
    return result_for(error.kind());
  } catch (const std::exception& error) {
    report_error(instance, error.what());
  } catch (...) {
    report_error(instance, "internal error: an exception of unknown type");
  }
  return VK_ERROR_UNKNOWN;
}

Hooks instance_hooks() {
  return {Hook::of<PFN_vkCreateInstance>("vkCreateInstance", create_instance),
          SENNIT_HOOK(vkDestroyInstance, destroy_instance)};
}

Hooks messenger_hooks() {
  return {SENNIT_HOOK(vkCreateDebugUtilsMessengerEXT, create_messenger),
          SENNIT_HOOK(vkDestroyDebugUtilsMessengerEXT, destroy_messenger)};
}

} // namespace sennit::layer
