// VK_ARM_data_graph_optical_flow: what it offers, and its pipelines as Sennit's built-in model.
#pragma once

#include "graph.hpp"

namespace sennit::layer {

/// The bit of a grid is its side.
inline constexpr VkFlags flow_grids = 1 | 2 | 4 | 8;
inline constexpr VkQueueFamilyDataGraphOpticalFlowPropertiesARM flow_properties{
    .supportedOutputGridSizes = flow_grids,
    .supportedHintGridSizes = flow_grids,
    .hintSupported = VK_TRUE,
    .costSupported = VK_TRUE,
    .minWidth = 1,
    .minHeight = 1,
    .maxWidth = 8192,
    .maxHeight = 8192};

struct FlowFormat {
  /// Whether the device has such images, and they are good for all of `wanted`.
  bool serves(const PhysicalDevice& device, VkFlags wanted) const;

  VkFormat format;
  ElementType element;
  int64_t channels;
  VkFlags usage = VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_INPUT_BIT_ARM;
  VkFormatFeatureFlags2 feature = VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_IMAGE_BIT_ARM;
};

inline constexpr auto flow_formats = std::to_array<FlowFormat>({
    {VK_FORMAT_R8_UNORM, ElementType::u8, 1},
    {VK_FORMAT_R8G8B8_UNORM, ElementType::u8, 3},
    {VK_FORMAT_B8G8R8_UNORM, ElementType::u8, 3},
    {VK_FORMAT_R8G8B8A8_UNORM, ElementType::u8, 4},
    {VK_FORMAT_B8G8R8A8_UNORM, ElementType::u8, 4},
    {VK_FORMAT_B10G11R11_UFLOAT_PACK32, ElementType::u32, 1},
    {VK_FORMAT_R16G16_SFLOAT, ElementType::f16, 2,
     VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_OUTPUT_BIT_ARM |
         VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_HINT_BIT_ARM,
     VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_VECTOR_BIT_ARM},
    {VK_FORMAT_R16_UINT, ElementType::u16, 1, VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_COST_BIT_ARM,
     VK_FORMAT_FEATURE_2_DATA_GRAPH_OPTICAL_FLOW_COST_BIT_ARM},
});

/// Null if optical flow has no use for it.
const FlowFormat* find_flow_format(VkFormat format);

GraphSource read_optical_flow(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                              const VkDataGraphPipelineSingleNodeCreateInfoARM& node);

} // namespace sennit::layer
