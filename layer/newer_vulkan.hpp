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

#ifndef VK_ARM_data_graph_optical_flow
#define VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME "VK_ARM_data_graph_optical_flow"

constexpr auto VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_OPTICAL_FLOW_ARM =
    static_cast<VkPhysicalDeviceDataGraphOperationTypeARM>(1000631000);
constexpr VkFlags64 VK_DATA_GRAPH_PIPELINE_SESSION_CREATE_OPTICAL_FLOW_CACHE_BIT_ARM = 2;
constexpr VkFlags64 VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_IMAGE_BIT_ARM = 1ULL << 56;
constexpr VkFlags64 VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_VECTOR_BIT_ARM = 1ULL << 57;
constexpr VkFlags64 VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_COST_BIT_ARM = 1ULL << 58;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_HINT_BIT_ARM = 1;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_COST_BIT_ARM = 2;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_INPUT_BIT_ARM = 1;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_OUTPUT_BIT_ARM = 2;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_HINT_BIT_ARM = 4;
constexpr VkFlags VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_COST_BIT_ARM = 8;

enum VkDataGraphOpticalFlowPerformanceLevelARM : uint32_t {
  VK_DATA_GRAPH_OPTICAL_FLOW_PERFORMANCE_LEVEL_SLOW_ARM = 1,
  VK_DATA_GRAPH_OPTICAL_FLOW_PERFORMANCE_LEVEL_FAST_ARM = 3,
};

enum VkDataGraphPipelineNodeTypeARM : uint32_t {
  VK_DATA_GRAPH_PIPELINE_NODE_TYPE_OPTICAL_FLOW_ARM = 1000631000,
};

enum VkDataGraphPipelineNodeConnectionTypeARM : uint32_t {
  VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_INPUT_ARM = 1000631000,
  VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_REFERENCE_ARM,
  VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_HINT_ARM,
  VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_FLOW_VECTOR_ARM,
  VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_COST_ARM,
};

struct VkPhysicalDeviceDataGraphOpticalFlowFeaturesARM {
  VkStructureType sType;
  void* pNext;
  VkBool32 dataGraphOpticalFlow;
};

struct VkQueueFamilyDataGraphOpticalFlowPropertiesARM {
  VkStructureType sType;
  void* pNext;
  VkFlags supportedOutputGridSizes;
  VkFlags supportedHintGridSizes;
  VkBool32 hintSupported;
  VkBool32 costSupported;
  uint32_t minWidth;
  uint32_t minHeight;
  uint32_t maxWidth;
  uint32_t maxHeight;
};

struct VkDataGraphPipelineOpticalFlowCreateInfoARM {
  VkStructureType sType;
  void* pNext;
  uint32_t width;
  uint32_t height;
  VkFormat imageFormat;
  VkFormat flowVectorFormat;
  VkFormat costFormat;
  VkFlags outputGridSize;
  VkFlags hintGridSize;
  VkDataGraphOpticalFlowPerformanceLevelARM performanceLevel;
  VkFlags flags;
};

struct VkDataGraphOpticalFlowImageFormatInfoARM {
  VkStructureType sType;
  const void* pNext;
  VkFlags usage;
};

struct VkDataGraphOpticalFlowImageFormatPropertiesARM {
  VkStructureType sType;
  void* pNext;
  VkFormat format;
};

struct VkDataGraphPipelineResourceInfoImageLayoutARM {
  VkStructureType sType;
  const void* pNext;
  VkImageLayout layout;
};

struct VkDataGraphPipelineSingleNodeConnectionARM {
  VkStructureType sType;
  void* pNext;
  uint32_t set;
  uint32_t binding;
  VkDataGraphPipelineNodeConnectionTypeARM connection;
};

struct VkDataGraphPipelineSingleNodeCreateInfoARM {
  VkStructureType sType;
  void* pNext;
  VkDataGraphPipelineNodeTypeARM nodeType;
  uint32_t connectionCount;
  const VkDataGraphPipelineSingleNodeConnectionARM* pConnections;
};

using PFN_vkGetPhysicalDeviceQueueFamilyDataGraphOpticalFlowImageFormatsARM =
    VkResult (*)(VkPhysicalDevice, uint32_t, const VkQueueFamilyDataGraphPropertiesARM*,
                 const VkDataGraphOpticalFlowImageFormatInfoARM*, uint32_t*,
                 VkDataGraphOpticalFlowImageFormatPropertiesARM*);

/// Continues structures.inc.
#define SENNIT_NEWER_STRUCTURES                                                                    \
  X(VkPhysicalDeviceDataGraphOpticalFlowFeaturesARM, VkStructureType(1000631000))                  \
  X(VkQueueFamilyDataGraphOpticalFlowPropertiesARM, VkStructureType(1000631001))                   \
  X(VkDataGraphPipelineOpticalFlowCreateInfoARM, VkStructureType(1000631002))                      \
  X(VkDataGraphOpticalFlowImageFormatInfoARM, VkStructureType(1000631003))                         \
  X(VkDataGraphOpticalFlowImageFormatPropertiesARM, VkStructureType(1000631004))                   \
  X(VkDataGraphPipelineResourceInfoImageLayoutARM, VkStructureType(1000631006))                    \
  X(VkDataGraphPipelineSingleNodeCreateInfoARM, VkStructureType(1000631007))                       \
  X(VkDataGraphPipelineSingleNodeConnectionARM, VkStructureType(1000631008))
#else
#define SENNIT_NEWER_STRUCTURES
#endif
// NOLINTEND(readability-identifier-naming)
