#include "optical_flow.hpp"

#include <sennit/optical_flow.hpp>

#include <bit>

namespace sennit::layer {
namespace {

/// One of the node's images.
struct Connection {
  VkDataGraphPipelineNodeConnectionTypeARM point;
  const char* name;
  VkFlags usage;
  VkFormat format;
};

OpticalFlowOptions read_options(const VkDataGraphPipelineOpticalFlowCreateInfoARM& flow) {
  using enum OpticalFlowOptions::Quality;
  require(flow.width >= flow_properties.minWidth && flow.width <= flow_properties.maxWidth &&
              flow.height >= flow_properties.minHeight && flow.height <= flow_properties.maxHeight,
          "optical flow takes pictures of up to ", flow_properties.maxWidth, 'x',
          flow_properties.maxHeight, " pixels, but got ", flow.width, 'x', flow.height);
  require(std::has_single_bit(flow.outputGridSize) && (flow.outputGridSize & flow_grids) != 0,
          "outputGridSize is ", flow.outputGridSize, ", expected the bit of one grid");
  require(flow.hintGridSize == 0 || flow.hintGridSize == flow.outputGridSize, "hintGridSize is ",
          flow.hintGridSize, ", expected 0 or outputGridSize, ", flow.outputGridSize);
  const auto level = flow.performanceLevel;
  return {.grid = static_cast<int>(flow.outputGridSize),
          .quality = level == VK_DATA_GRAPH_OPTICAL_FLOW_PERFORMANCE_LEVEL_FAST_ARM   ? fast
                     : level == VK_DATA_GRAPH_OPTICAL_FLOW_PERFORMANCE_LEVEL_SLOW_ARM ? best
                                                                                      : medium,
          .has_packed_floats = flow.imageFormat == VK_FORMAT_B10G11R11_UFLOAT_PACK32,
          .takes_hint = (flow.flags & VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_HINT_BIT_ARM) != 0,
          .gives_cost = (flow.flags & VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_COST_BIT_ARM) != 0};
}

/// In the order of the model's inputs and outputs.
std::vector<Connection> list_connections(const VkDataGraphPipelineOpticalFlowCreateInfoARM& flow,
                                         const OpticalFlowOptions& options) {
#define SENNIT_CONNECTION(point, name, usage, format)                                              \
  Connection{VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_##point##_ARM, name,         \
             VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_##usage##_BIT_ARM, flow.format}
  std::vector all{SENNIT_CONNECTION(INPUT, "input", INPUT, imageFormat),
                  SENNIT_CONNECTION(REFERENCE, "reference", INPUT, imageFormat)};
  if (options.takes_hint) {
    all.push_back(SENNIT_CONNECTION(HINT, "hint", HINT, flowVectorFormat));
  }
  all.push_back(SENNIT_CONNECTION(FLOW_VECTOR, "flow", OUTPUT, flowVectorFormat));
  if (options.gives_cost) {
    all.push_back(SENNIT_CONNECTION(COST, "cost", COST, costFormat));
  }
#undef SENNIT_CONNECTION
  return all;
}

} // namespace

bool FlowFormat::serves(const PhysicalDevice& device, VkFlags wanted) const {
  VkFormatProperties properties{};
  device.vk.vkGetPhysicalDeviceFormatProperties(device.handle, format, &properties);
  return (usage & wanted) == wanted &&
         (properties.optimalTilingFeatures & VK_FORMAT_FEATURE_TRANSFER_SRC_BIT) != 0;
}

const FlowFormat* find_flow_format(VkFormat format) {
  const auto* const found = std::ranges::find(flow_formats, format, &FlowFormat::format);
  return found != flow_formats.end() ? found : nullptr;
}

GraphSource read_optical_flow(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                              const VkDataGraphPipelineSingleNodeCreateInfoARM& node) {
  require(device.has_optical_flow,
          "the device was created without " VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME);
  const auto* const flow = find_in<VkDataGraphPipelineOpticalFlowCreateInfoARM>(info.pNext);
  require(node.nodeType == VK_DATA_GRAPH_PIPELINE_NODE_TYPE_OPTICAL_FLOW_ARM && flow != nullptr,
          "a single node must be optical flow, with a VkDataGraphPipelineOpticalFlowCreateInfoARM");
  const OpticalFlowOptions options = read_options(*flow);
  GraphSource source{
      "optical flow", optical_flow(options),
      text("optical flow ", flow->performanceLevel, ' ', flow->flags, ' ', options.grid)};
  const std::span given = require_array(node.pConnections, node.connectionCount, "pConnections");
  for (const auto& [point, name, usage, format] : list_connections(*flow, options)) {
    const auto by_point = &VkDataGraphPipelineSingleNodeConnectionARM::connection;
    require(std::ranges::count(given, point, by_point) == 1, "the ", name,
            " image needs exactly one connection");
    const auto& connection = *std::ranges::find(given, point, by_point);
    const FlowFormat* const texel = find_flow_format(format);
    require(texel != nullptr && texel->serves(device.physical, usage), "the ", name,
            " image cannot have the format ", format);

    const int64_t grid =
        usage == VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_INPUT_BIT_ARM ? 1 : options.grid;
    GraphResource resource{
        .title = text("the ", name, " image (set ", connection.set, ", binding ",
                      connection.binding, ")"),
        .binding = {connection.set, connection.binding},
        .is_output = source.resources.size() >= source.model.info().inputs.size(),
        .layout = TensorLayout::packed(
            {texel->element,
             {divide_up(flow->height, grid), divide_up(flow->width, grid), texel->channels}})};
    // With unified image layouts, an application need name none.
    const auto* const described = find_resource_info(info, resource.binding, 0);
    const auto* const layout = find_in<VkDataGraphPipelineResourceInfoImageLayoutARM>(
        described != nullptr ? described->pNext : nullptr);
    resource.image = {format, layout != nullptr ? layout->layout : VK_IMAGE_LAYOUT_GENERAL};
    source.resources.push_back(std::move(resource));
  }
  return source;
}

} // namespace sennit::layer
