// What the selection of Vulkan kernels may choose from.
#pragma once

#include "plan/vulkan_target.hpp"

namespace sennit::vulkan {

struct Settings {
  plan::VulkanTarget target;
  /// Whether products may round their operands and partial sums to f16. The target has that type.
  bool f16 = false;
};

} // namespace sennit::vulkan
