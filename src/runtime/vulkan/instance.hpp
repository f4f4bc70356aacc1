// Finds the machine's Vulkan devices, and opens them.
#pragma once

#include "runtime/vulkan/device.hpp"

#include <optional>
#include <vector>

namespace sennit::vulkan {

struct ListedDevice {
  /// Its place in the loader's list.
  size_t index = 0;
  Hardware hardware;
};

/// Its failures are resource errors.
class Instance {
public:
  explicit Instance(PFN_vkGetInstanceProcAddr loader);

  /// The devices that Sennit can use, with the one that is likely to be the fastest first.
  std::vector<ListedDevice> usable_devices() const;
  size_t best_device() const;

  /// `adjust` may take features, limits or shared memory away before the device is made.
  SharedDevice open(size_t index, const std::function<void(Hardware&)>& adjust = {}) const;

private:
  std::shared_ptr<VkInstance_T> handle_;
  InstanceFunctions vk_;
  PhysicalDeviceFunctions queries_;
  std::vector<VkPhysicalDevice> devices_;
};

/// A device of the system's loader, by default the best. All who use it at one time share it.
SharedDevice open_device(std::optional<size_t> index);

} // namespace sennit::vulkan
