// The optional features that Sennit uses, between Vulkan's structures and a target's flags.
#pragma once

#include "runtime/vulkan/functions.hpp"
#include "runtime/vulkan/target.hpp"

#include <vector>

namespace sennit::vulkan {

/// Vulkan 1.3's feature structures, linked to each other.
class Features {
public:
  /// What the device has.
  Features(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device);
  /// What was switched on, in whichever structures.
  explicit Features(const VkDeviceCreateInfo& info);
  /// What must be switched on for the target, and no more.
  explicit Features(const Target& target);
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  const VkPhysicalDeviceFeatures2* chain() const { return &core_; }
  /// Those that the features which are on belong to.
  std::vector<const char*> extensions() const;
  void copy_to(Target& target) const;

private:
  /// Calls `action(bit, flag)` for each feature.
  template <typename Self, typename Target, typename Action>
  static void pair_up(Self& self, Target& target, Action action);

  /// In the chain only where its extension is.
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceVulkan13Features v13_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                        &v13_};
  VkPhysicalDeviceVulkan11Features v11_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                        &v12_};
  VkPhysicalDeviceFeatures2 core_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11_};
};

/// As `sennit devices` lists them.
std::vector<std::string> feature_names(const Target& target);

} // namespace sennit::vulkan
