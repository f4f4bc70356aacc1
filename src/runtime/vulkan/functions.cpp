#include "runtime/vulkan/functions.hpp"

#include "base/error.hpp"

#include <dlfcn.h>

namespace sennit::vulkan {
namespace {

PFN_vkVoidFunction required(PFN_vkVoidFunction function, const char* name) {
  if (function == nullptr) {
    fail_resource("the Vulkan driver has no ", name);
  }
  return function;
}

std::string explain(VkResult result) {
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return "the Vulkan driver is out of host memory";
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_OUT_OF_POOL_MEMORY:
    return "the Vulkan device is out of memory";
  case VK_ERROR_DEVICE_LOST:
    return "the Vulkan device was lost";
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return "no Vulkan driver is installed";
  case VK_ERROR_INITIALIZATION_FAILED:
    return "the Vulkan driver failed to start, or found no device";
  case VK_ERROR_FEATURE_NOT_PRESENT:
    return "the Vulkan device lacks a feature";
  case VK_ERROR_LAYER_NOT_PRESENT:
    return "a Vulkan layer that was asked for is not installed";
  default:
    return text("Vulkan gave VkResult ", static_cast<int>(result));
  }
}

} // namespace

#define SENNIT_FIND(name) name = reinterpret_cast<PFN_##name>(required(find(owner, #name), #name));

InstanceFunctions::InstanceFunctions(PFN_vkGetInstanceProcAddr find, VkInstance owner) {
  SENNIT_INSTANCE_FUNCTIONS(SENNIT_FIND);
}

PhysicalDeviceFunctions::PhysicalDeviceFunctions(PFN_vkGetInstanceProcAddr find, VkInstance owner)
    : vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(
          reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
              find(owner, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"))) {
  SENNIT_PHYSICAL_DEVICE_FUNCTIONS(SENNIT_FIND);
}

DeviceFunctions::DeviceFunctions(PFN_vkGetDeviceProcAddr find, VkDevice owner) {
  SENNIT_DEVICE_FUNCTIONS(SENNIT_FIND);
}

PFN_vkGetInstanceProcAddr open_loader(const char* library) {
  void* const loader = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* const entry = loader != nullptr ? dlsym(loader, "vkGetInstanceProcAddr") : nullptr;
  if (entry == nullptr) {
    fail_resource("cannot open the Vulkan loader: ", dlerror());
  }
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

void check(VkResult result, std::string_view action) {
  if (result < 0) {
    fail_resource("cannot ", action, ": ", explain(result));
  }
}

} // namespace sennit::vulkan
