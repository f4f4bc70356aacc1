#include "runtime/vulkan/instance.hpp"

#include "base/error.hpp"
#include "runtime/vulkan/features.hpp"

#include <algorithm>
#include <map>

namespace sennit::vulkan {
namespace {

std::shared_ptr<VkInstance_T> create_instance(PFN_vkGetInstanceProcAddr loader) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Sennit",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(loader(nullptr, "vkCreateInstance"));
  VkInstance instance = VK_NULL_HANDLE;
  check(create != nullptr ? create(&info, nullptr, &instance) : VK_ERROR_INCOMPATIBLE_DRIVER,
        "start Vulkan");
  const auto destroy = InstanceFunctions(loader, instance).vkDestroyInstance;
  return {instance, [destroy](VkInstance doomed) { destroy(doomed, nullptr); }};
}

/// The first family that computes, which on a GPU is the one with all of its cores.
std::unique_ptr<Queue> choose_queue(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device) {
  uint32_t count = 0;
  vk.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
  for (uint32_t family = 0; family < count; ++family) {
    if ((families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) {
      return std::make_unique<Queue>(VK_NULL_HANDLE, family, families[family].timestampValidBits);
    }
  }
  fail_resource("the Vulkan device has no queue for compute shaders");
}

int promise_of(VkPhysicalDeviceType type) {
  switch (type) {
  case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
    return 3;
  case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    return 2;
  case VK_PHYSICAL_DEVICE_TYPE_CPU:
    return 0;
  default:
    return 1;
  }
}

} // namespace

Instance::Instance(PFN_vkGetInstanceProcAddr loader)
    : handle_(create_instance(loader)), vk_(loader, handle_.get()),
      queries_(loader, handle_.get()) {
  constexpr std::string_view action = "list the Vulkan devices";
  uint32_t count = 0;
  check(vk_.vkEnumeratePhysicalDevices(handle_.get(), &count, nullptr), action);
  if (count == 0) {
    fail_resource("this machine has no Vulkan device");
  }
  devices_.resize(count);
  check(vk_.vkEnumeratePhysicalDevices(handle_.get(), &count, devices_.data()), action);
  devices_.resize(count);
}

std::vector<ListedDevice> Instance::usable_devices() const {
  std::vector<ListedDevice> usable;
  for (size_t index = 0; index < devices_.size(); ++index) {
    VkPhysicalDeviceProperties properties;
    queries_.vkGetPhysicalDeviceProperties(devices_[index], &properties);
    if (properties.apiVersion >= VK_API_VERSION_1_3) {
      usable.push_back({index, describe(queries_, devices_[index])});
    }
  }
  std::ranges::stable_sort(usable, std::greater{},
                           [](const ListedDevice& each) { return promise_of(each.hardware.type); });
  return usable;
}

size_t Instance::best_device() const {
  const std::vector<ListedDevice> usable = usable_devices();
  // If none will do, opening the first tells why.
  return usable.empty() ? 0 : usable.front().index;
}

SharedDevice Instance::open(size_t index, const std::function<void(Hardware&)>& adjust) const {
  if (index >= devices_.size()) {
    fail_resource("there is no device 'vulkan:", index,
                  "': the last is 'vulkan:", devices_.size() - 1, "'");
  }
  Hardware hardware = describe(queries_, devices_[index]);
  if (adjust) {
    adjust(hardware);
  }
  std::unique_ptr<Queue> queue = choose_queue(queries_, devices_[index]);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = queue->family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
  const Features features(hardware.target);
  const std::vector<const char*> extensions = features.extensions();
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = features.chain(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue_info,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice handle = VK_NULL_HANDLE;
  check(vk_.vkCreateDevice(devices_[index], &info, nullptr, &handle),
        text("open '", hardware.target.name, "'"));

  const auto device = std::make_shared<Device>(handle, vk_.vkGetDeviceProcAddr, hardware);
  device->ownership = std::shared_ptr<VkDevice_T>(
      handle, [instance = handle_, destroy = device->vk.vkDestroyDevice](VkDevice doomed) {
        destroy(doomed, nullptr);
      });
  device->vk.vkGetDeviceQueue(handle, queue->family, 0, &queue->handle);
  device->queue = std::move(queue);
  return device;
}

SharedDevice open_device(std::optional<size_t> index) {
  static std::mutex mutex;
  static std::map<std::optional<size_t>, std::weak_ptr<const Device>> in_use;
  const std::scoped_lock lock(mutex);
  SharedDevice device = in_use[index].lock();
  if (!device || device->queue->has_failed) {
    const Instance instance(open_loader());
    device = instance.open(index ? *index : instance.best_device());
    in_use[index] = device;
  }
  return device;
}

} // namespace sennit::vulkan
