// Compilers for the Vulkan device, on which any message of the validation layer fails the test.
#pragma once

#include "runtime/vulkan/target.hpp"
#include "support/run.hpp"

#include <vulkan/vulkan_core.h>

namespace sennit::vulkan {
struct Device;
} // namespace sennit::vulkan

namespace sennit::test {

/// How the device is made to differ from what it is.
struct VulkanSetup {
  /// The kernels that a GPU gets.
  bool gpu_tiles = false;
  /// Memory that the host cannot map, as on a discrete GPU.
  bool staged = false;
  /// The least limits that Vulkan 1.3 allows.
  bool small_limits = false;
  /// No optional feature.
  bool bare = false;
  /// Anything else. A lambda without captures will do.
  void (*adjust)(vulkan::Target&) = nullptr;

  bool operator==(const VulkanSetup&) const = default;
};

/// The system's loader. Its instances have the validation layer, with synchronization checks.
PFN_vkGetInstanceProcAddr validating_loader();

/// The one device for this setup. It has only the features of its target.
std::shared_ptr<const vulkan::Device> vulkan_device(const VulkanSetup& setup = {});

/// The one compiler for this setup and these options, for `run` and `expect_right`.
pipeline::Compiler& vulkan_compiler(const VulkanSetup& setup = {},
                                    const CompileOptions& options = {});

} // namespace sennit::test
