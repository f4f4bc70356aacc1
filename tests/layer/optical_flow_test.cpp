// Optical flow: its queries, formats, layouts, hints and costs. Its accuracy is tested end to end.
#include "base/element.hpp"
#include "client.hpp"

#include <random>

namespace sennit::test {
namespace {

constexpr uint32_t side = 14;
constexpr uint32_t grid = 2;
constexpr uint32_t cells = side / grid;
constexpr VkImageLayout read_only = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;

/// Linear, so that the host reaches its texels without a copy. It has no usage for transfers.
struct Image {
  VkImage handle = VK_NULL_HANDLE;
  VkImageView view = VK_NULL_HANDLE;
  std::span<std::byte> bytes;
  VkDeviceSize pitch = 0;

  template <typename Texel>
  Texel& at(uint32_t x, uint32_t y) const {
    return reinterpret_cast<Texel*>(bytes.data() + y * pitch)[x];
  }
};

/// The images are the input, the reference, the hint, the flow and the cost.
class OpticalFlow : public Client {
protected:
  static constexpr uint32_t count = 5;
  static constexpr uint32_t inputs = 3;

  Image make_image(VkFormat format, uint32_t size) {
    Image image{make(vkCreateImage, vkDestroyImage,
                     {.imageType = VK_IMAGE_TYPE_2D,
                      .format = format,
                      .extent = {size, size, 1},
                      .mipLevels = 1,
                      .arrayLayers = 1,
                      .samples = VK_SAMPLE_COUNT_1_BIT,
                      .tiling = VK_IMAGE_TILING_LINEAR,
                      .usage = VK_IMAGE_USAGE_SAMPLED_BIT,
                      .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED})};
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image.handle, &needs);
    EXPECT_VK(vkBindImageMemory(device, image.handle, allocate(needs, image.bytes), 0));
    const VkImageSubresource first{VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout layout{};
    vkGetImageSubresourceLayout(device, image.handle, &first, &layout);
    image.pitch = layout.rowPitch;
    image.view = make(vkCreateImageView, vkDestroyImageView,
                      {.image = image.handle,
                       .viewType = VK_IMAGE_VIEW_TYPE_2D,
                       .format = format,
                       .subresourceRange = whole});
    return image;
  }

  Graph make_flow(VkFormat format, uint32_t connections = count) {
    Graph graph{.layout = make_layout(std::vector(count, 1U), false,
                                      VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT,
                                      VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)};
    const VkDataGraphPipelineResourceInfoImageLayoutARM layout{
        type_of<VkDataGraphPipelineResourceInfoImageLayoutARM>, nullptr, read_only};
    std::vector<VkDataGraphPipelineResourceInfoARM> resources;
    std::vector<VkDataGraphPipelineSingleNodeConnectionARM> links;
    for (uint32_t i = 0; i < count; ++i) {
      resources.push_back(
          {type_of<VkDataGraphPipelineResourceInfoARM>, i < inputs ? &layout : nullptr, 0, i});
      links.push_back(
          {type_of<VkDataGraphPipelineSingleNodeConnectionARM>, nullptr, 0, i,
           VkDataGraphPipelineNodeConnectionTypeARM{
               VK_DATA_GRAPH_PIPELINE_NODE_CONNECTION_TYPE_OPTICAL_FLOW_INPUT_ARM + i}});
    }
    VkDataGraphPipelineOpticalFlowCreateInfoARM flow{
        type_of<decltype(flow)>,
        nullptr,
        side,
        side,
        format,
        VK_FORMAT_R16G16_SFLOAT,
        VK_FORMAT_R16_UINT,
        grid,
        grid,
        VK_DATA_GRAPH_OPTICAL_FLOW_PERFORMANCE_LEVEL_FAST_ARM,
        VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_HINT_BIT_ARM |
            VK_DATA_GRAPH_OPTICAL_FLOW_CREATE_ENABLE_COST_BIT_ARM};
    const VkDataGraphPipelineSingleNodeCreateInfoARM node{
        type_of<VkDataGraphPipelineSingleNodeCreateInfoARM>, &flow,
        VK_DATA_GRAPH_PIPELINE_NODE_TYPE_OPTICAL_FLOW_ARM, connections, links.data()};
    create_pipeline(graph, {type_of<VkDataGraphPipelineCreateInfoARM>, &node, 0,
                            graph.layout.pipeline, count, resources.data()});
    return graph;
  }

  /// Writes the descriptors after the dispatch has been recorded.
  VkCommandBuffer record_flow(const Graph& graph, const std::vector<Image>& images) {
    std::vector<VkImageMemoryBarrier> barriers;
    std::vector<VkDescriptorImageInfo> descriptors;
    for (const Image& image : images) {
      descriptors.push_back(
          {VK_NULL_HANDLE, image.view, descriptors.size() < inputs ? read_only : general});
      barriers.push_back({type_of<VkImageMemoryBarrier>, nullptr, 0,
                          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                          VK_IMAGE_LAYOUT_PREINITIALIZED, descriptors.back().imageLayout, 0, 0,
                          image.handle, whole});
    }
    VkDescriptorSet set = make_set(graph.layout, {});
    VkCommandBuffer commands = record([&](VkCommandBuffer part) {
      vkCmdPipelineBarrier(part, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 0, nullptr, count,
                           barriers.data());
      dispatch(part, graph, set);
    });
    const VkWriteDescriptorSet write{
        type_of<VkWriteDescriptorSet>,    nullptr,           set, 0, 0, count,
        VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, descriptors.data()};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    return commands;
  }

  std::vector<Image> make_images(VkFormat format, uint32_t cost_side = cells) {
    return {make_image(format, side), make_image(format, side),
            make_image(VK_FORMAT_R16G16_SFLOAT, cells), make_image(VK_FORMAT_R16G16_SFLOAT, cells),
            make_image(VK_FORMAT_R16_UINT, cost_side)};
  }

private:
  static constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
};

INSTANTIATE_TEST_SUITE_P(Layer, OpticalFlow, both_ways);

TEST_P(OpticalFlow, IsAnOperationWithPropertiesAndFormats) {
  std::vector<VkQueueFamilyDataGraphPropertiesARM> operations(
      3, {type_of<VkQueueFamilyDataGraphPropertiesARM>});
  uint32_t found = operations.size();
  ASSERT_VK(OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM)(physical, 0, &found,
                                                                              operations.data()));
  ASSERT_STREQ(operations[2].operation.name, "OpticalFlow");
  VkQueueFamilyDataGraphOpticalFlowPropertiesARM properties{type_of<decltype(properties)>};
  ASSERT_VK(OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyDataGraphEngineOperationPropertiesARM)(
      physical, 0, &operations[2], reinterpret_cast<VkBaseOutStructure*>(&properties)));
  EXPECT_EQ(properties.supportedOutputGridSizes, 15U);
  const VkDataGraphOpticalFlowImageFormatInfoARM costs{
      type_of<VkDataGraphOpticalFlowImageFormatInfoARM>, nullptr,
      VK_DATA_GRAPH_OPTICAL_FLOW_IMAGE_USAGE_COST_BIT_ARM};
  VkDataGraphOpticalFlowImageFormatPropertiesARM format{type_of<decltype(format)>};
  found = 1;
  ASSERT_VK(OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyDataGraphOpticalFlowImageFormatsARM)(
      physical, 0, &operations[2], &costs, &found, &format));
  EXPECT_EQ(format.format, VK_FORMAT_R16_UINT);
}

TEST_P(OpticalFlow, TakesAHintBeyondItsOwnReachAndGivesTheCost) {
  constexpr uint32_t shift = 8;
  constexpr VkFormat format = VK_FORMAT_B10G11R11_UFLOAT_PACK32;
  const std::vector<Image> images = make_images(format);
  std::mt19937 random(1);
  for (uint32_t y = 0; y < side; ++y) {
    // The left part of the reference has nothing to do with the input.
    for (uint32_t x = 0; x < side; ++x) {
      const auto green_below_one = [&] {
        return static_cast<uint32_t>(768 + random() % 192) << 11;
      };
      images[0].at<uint32_t>(x, y) = green_below_one();
      images[1].at<uint32_t>(x, y) =
          x < shift ? green_below_one() : images[0].at<uint32_t>(x - shift, y);
      images[2].at<uint32_t>(x / grid, y / grid) =
          Scalar::from_double(ElementType::f16, shift).bits;
    }
  }
  submit_and_wait(record_flow(make_flow(format), images));
  const auto vector = images[3].at<std::array<uint16_t, 2>>(2, 3);
  EXPECT_NEAR((Scalar{ElementType::f16, vector[0]}.to_double()), shift, 0.5);
  EXPECT_NEAR((Scalar{ElementType::f16, vector[1]}.to_double()), 0, 0.5);
  EXPECT_LT(images[4].at<uint16_t>(2, 3), images[4].at<uint16_t>(cells - 1, 3));
}

TEST_P(OpticalFlow, RefusesBadInputWithItsReason) {
  EXPECT_EQ(make_flow(VK_FORMAT_R32_SFLOAT).result, VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "the input image cannot have the format 100");
  EXPECT_EQ(make_flow(VK_FORMAT_R8_UNORM, count - 1).result, VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "the cost image needs exactly one connection");
  VkCommandBuffer commands =
      record_flow(make_flow(VK_FORMAT_R8_UNORM), make_images(VK_FORMAT_R8_UNORM, 3));
  const VkSubmitInfo batch{
      .sType = type_of<VkSubmitInfo>, .commandBufferCount = 1, .pCommandBuffers = &commands};
  EXPECT_EQ(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE), VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "the pipeline is for 7x7 texels, but got 3x3");
}

} // namespace
} // namespace sennit::test
