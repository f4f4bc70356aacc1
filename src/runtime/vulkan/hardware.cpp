#include "runtime/vulkan/hardware.hpp"

#include "base/error.hpp"
#include "runtime/vulkan/features.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace sennit::vulkan {
namespace {

void copy_limits(const VkPhysicalDeviceLimits& limits, Target& target) {
  target.most_group_invocations = limits.maxComputeWorkGroupInvocations;
  std::ranges::copy(limits.maxComputeWorkGroupSize, target.most_group_size.begin());
  std::ranges::copy(limits.maxComputeWorkGroupCount, target.most_groups.begin());
  target.shared_memory_bytes = limits.maxComputeSharedMemorySize;
  target.most_buffer_bytes = limits.maxStorageBufferRange;
  target.buffer_alignment = static_cast<int64_t>(limits.minStorageBufferOffsetAlignment);
  target.most_buffers =
      std::min({limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers,
                limits.maxPerStageResources});
  target.push_constant_bytes = limits.maxPushConstantsSize;
}

void copy_arithmetic(const VkPhysicalDeviceVulkan12Properties& properties, Target& target) {
  target.can_preserve_nans =
      properties.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE &&
      (properties.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE || !target.has_f64);
  target.can_preserve_f16_nans = properties.shaderSignedZeroInfNanPreserveFloat16 == VK_TRUE;
  target.can_preserve_denormals = properties.shaderDenormPreserveFloat32 == VK_TRUE;
  target.can_round_to_even =
      properties.shaderRoundingModeRTEFloat16 == VK_TRUE &&
      properties.shaderRoundingModeRTEFloat32 == VK_TRUE &&
      (properties.shaderRoundingModeRTEFloat64 == VK_TRUE || !target.has_f64);
}

/// The largest shape that suits the kernels, whose tiles and slabs it must divide.
std::optional<MatrixShape> best_matrices(std::span<const VkCooperativeMatrixPropertiesKHR> listed,
                                         VkComponentTypeKHR factor, VkComponentTypeKHR sum) {
  const auto suits = [](uint32_t extent) {
    return std::has_single_bit(extent) && extent >= 4 && extent <= 32;
  };
  const auto products = [](const MatrixShape& of) { return of.rows * of.columns * of.depth; };
  std::optional<MatrixShape> best;
  for (const VkCooperativeMatrixPropertiesKHR& each : listed) {
    const MatrixShape shape{each.MSize, each.NSize, each.KSize};
    if (each.AType == factor && each.BType == factor && each.CType == sum &&
        each.ResultType == sum && each.saturatingAccumulation == VK_FALSE &&
        each.scope == VK_SCOPE_SUBGROUP_KHR && suits(each.MSize) && suits(each.NSize) &&
        suits(each.KSize) && (!best || products(shape) > products(*best))) {
      best = shape;
    }
  }
  return best;
}

void copy_matrices(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device, Target& target) {
  constexpr std::string_view action = "list the Vulkan device's cooperative matrices";
  const auto list = vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  uint32_t count = 0;
  check(list(device, &count, nullptr), action);
  // NOLINTBEGIN(bugprone-invalid-enum-default-initialization): the driver fills in the scope.
  std::vector<VkCooperativeMatrixPropertiesKHR> listed(
      count, {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  // NOLINTEND(bugprone-invalid-enum-default-initialization)
  check(list(device, &count, listed.data()), action);
  target.f16_matrices =
      best_matrices(listed, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR);
  target.i8_matrices =
      best_matrices(listed, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR);
}

Digest identify_driver(const VkPhysicalDeviceProperties& properties) {
  const std::string_view uuid(reinterpret_cast<const char*>(properties.pipelineCacheUUID),
                              VK_UUID_SIZE);
  return Digest::of(text(properties.vendorID, ' ', properties.deviceID, ' ',
                         properties.driverVersion, ' ', uuid));
}

} // namespace

Hardware describe(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device) {
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills in its id.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
                                         &v13};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                         &v12};
  VkPhysicalDeviceProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
  VkPhysicalDeviceProperties& core = chain.properties;
  vk.vkGetPhysicalDeviceProperties(device, &core);
  if (core.apiVersion < VK_API_VERSION_1_3) {
    fail_resource("the device '", core.deviceName, "' has Vulkan ",
                  VK_API_VERSION_MAJOR(core.apiVersion), '.', VK_API_VERSION_MINOR(core.apiVersion),
                  ", but Sennit needs 1.3");
  }
  vk.vkGetPhysicalDeviceProperties2(device, &chain);

  Hardware hardware{.type = core.deviceType};
  Target& target = hardware.target;
  target.name = core.deviceName;
  target.is_cpu = core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  // No query tells this limit, which lavapipe 26.2 no longer has.
  if (v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE &&
      core.driverVersion < VK_MAKE_API_VERSION(0, 26, 2, 0)) {
    target.most_iterations = 65535;
  }
  target.subgroup_size = static_cast<int>(v11.subgroupSize);
  target.least_subgroup_size = static_cast<int>(v13.minSubgroupSize);
  const VkSubgroupFeatureFlags subgroups =
      (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0
          ? v11.subgroupSupportedOperations
          : 0;
  target.has_subgroup_arithmetic = (subgroups & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
  target.has_subgroup_ballot = (subgroups & VK_SUBGROUP_FEATURE_BALLOT_BIT) != 0;
  target.has_subgroup_shuffle = (subgroups & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  copy_limits(core.limits, target);
  Features(vk, device).copy_to(target);
  copy_arithmetic(v12, target);
  target.prefers_signed_dot =
      v13.integerDotProduct4x8BitPackedSignedAccelerated == VK_TRUE &&
      v13.integerDotProduct4x8BitPackedMixedSignednessAccelerated == VK_FALSE;
  // The other two features serve only the matrices.
  if (target.can_use_matrices() &&
      vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR != nullptr &&
      (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) {
    copy_matrices(vk, device, target);
  } else {
    target.has_cooperative_matrix = target.has_memory_model = target.has_subgroup_size_control =
        false;
  }

  vk.vkGetPhysicalDeviceMemoryProperties(device, &hardware.memory);
  hardware.most_allocation_bytes = std::min(v11.maxMemoryAllocationSize, v13.maxBufferSize);
  hardware.shares_memory =
      target.is_cpu || core.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  hardware.nanoseconds_per_tick = core.limits.timestampPeriod;
  hardware.driver = identify_driver(core);
  return hardware;
}

} // namespace sennit::vulkan
