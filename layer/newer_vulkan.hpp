// The parts of Vulkan that the layer offers and that the toolchain's headers do not have yet.
#pragma once

#include <vulkan/vulkan_core.h>

// NOLINTBEGIN(readability-identifier-naming)
#ifndef VK_ARM_data_graph_instruction_set_tosa
#define VK_ARM_DATA_GRAPH_INSTRUCTION_SET_TOSA_EXTENSION_NAME                                      \
  "VK_ARM_data_graph_instruction_set_tosa"

// Each value is in the range of its enumeration, which reaches to 2^31 - 1.
constexpr VkStructureType VK_STRUCTURE_TYPE_QUEUE_FAMILY_DATA_GRAPH_TOSA_PROPERTIES_ARM =
    static_cast<VkStructureType>(1000508000);
constexpr auto VK_FORMAT_R16_SFLOAT_FPENCODING_BFLOAT16_ARM = static_cast<VkFormat>(1000460001);
constexpr auto VK_FORMAT_R8_SFLOAT_FPENCODING_FLOAT8E4M3_ARM = static_cast<VkFormat>(1000460002);
constexpr auto VK_FORMAT_R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM = static_cast<VkFormat>(1000460003);

constexpr VkFlags VK_DATA_GRAPH_TOSA_QUALITY_ACCELERATED_ARM = 1;

enum VkDataGraphTOSALevelARM : uint32_t {
  VK_DATA_GRAPH_TOSA_LEVEL_NONE_ARM,
  VK_DATA_GRAPH_TOSA_LEVEL_8K_ARM,
};

struct VkDataGraphTOSANameQualityARM {
  char name[128];
  VkFlags qualityFlags;
};

struct VkQueueFamilyDataGraphTOSAPropertiesARM {
  VkStructureType sType;
  void* pNext;
  uint32_t profileCount;
  const VkDataGraphTOSANameQualityARM* pProfiles;
  uint32_t extensionCount;
  const VkDataGraphTOSANameQualityARM* pExtensions;
  VkDataGraphTOSALevelARM level;
};

using PFN_vkGetPhysicalDeviceQueueFamilyDataGraphEngineOperationPropertiesARM = VkResult (*)(
    VkPhysicalDevice, uint32_t, const VkQueueFamilyDataGraphPropertiesARM*, VkBaseOutStructure*);
#endif
// NOLINTEND(readability-identifier-naming)
