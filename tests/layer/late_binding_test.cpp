// Descriptors that are updated after recording, and images that are bound after their tensors.
#include "client.hpp"

namespace sennit::test {
namespace {

class LateBinding : public Client {
protected:
  Graph make_late_graph() {
    return make_graph({.set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT});
  }

  /// Linear, with three floats in a texel.
  VkImage make_image() {
    return make(
        vkCreateImage, vkDestroyImage,
        {.imageType = VK_IMAGE_TYPE_2D,
         .format = VK_FORMAT_R32G32B32_SFLOAT,
         .extent = {5, 4, 1},
         .mipLevels = 1,
         .arrayLayers = 1,
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .tiling = VK_IMAGE_TILING_LINEAR,
         .usage = VK_IMAGE_USAGE_TENSOR_ALIASING_BIT_ARM | VK_IMAGE_USAGE_TRANSFER_SRC_BIT});
  }

  VkDeviceMemory allocate_for(VkImage image, std::span<std::byte>& bytes) {
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    return allocate(needs, bytes);
  }

  Floats texels_of(VkImage image, std::span<const std::byte> bytes) {
    const VkImageSubresource first{VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout layout{};
    vkGetImageSubresourceLayout(device, image, &first, &layout);
    EXPECT_GT(layout.rowPitch, 15 * sizeof(float));
    Floats texels;
    for (size_t row = 0; row < 4; ++row) {
      const auto* start = reinterpret_cast<const float*>(bytes.data() + row * layout.rowPitch);
      texels.insert(texels.end(), start, start + 15);
    }
    return texels;
  }

  const Description aliasing{.aliases_image = true, .tiling = VK_TENSOR_TILING_LINEAR_ARM};
};

INSTANTIATE_TEST_SUITE_P(Layer, LateBinding, both_ways);

TEST_P(LateBinding, EachSubmissionUsesTheLatestDescriptors) {
  const Graph graph = make_late_graph();
  for (const bool is_secondary : {false, true}) {
    // Nothing is written before the first submission.
    VkDescriptorSet set = make_set(graph.layout, {});
    const Recorder once = [&](VkCommandBuffer commands) { dispatch(commands, graph, set); };
    VkCommandBuffer inner = record(once, VK_SUCCESS, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    const Recorder outer = [&](VkCommandBuffer commands) {
      vkCmdExecuteCommands(commands, 1, &inner);
    };
    VkCommandBuffer commands = record(is_secondary ? outer : once);
    for (int frame = 0; frame < 3; ++frame) {
      const BoundTensor source = make_tensor();
      const BoundTensor target = make_tensor();
      update_set(set, {source, target});
      for (const int seed : {frame, frame + 7}) {
        source.write(numbers(60, seed));
        submit_and_wait(commands);
        EXPECT_EQ(target.read(), mix(numbers(60, seed)));
      }
    }
  }
}

TEST_P(LateBinding, ShadersAroundTheGraphKeepTheirOrderAndState) {
  const Graph graph = make_late_graph();
  const BoundTensor data = make_tensor();
  const BoundTensor result = make_tensor();
  const Layout layout = make_layout({1});
  VkPipeline negate = make_shader(layout, R"(
    layout(binding = 0) uniform tensorARM<float, 4> data;
    void main() {
      uint i = gl_WorkGroupID.x, at[4] = uint[](0, i / 15, i / 3 % 5, i % 3);
      float value;
      tensorReadARM(data, at, value);
      tensorWriteARM(data, at, -value);
    })");
  VkDescriptorSet set = make_set(graph.layout, {result, data});
  VkCommandBuffer commands = record([&](VkCommandBuffer part) {
    bind_shader(part, negate, layout, make_set(layout, {data}));
    compute(part, 60);
    dispatch(part, graph, set);
    compute(part, 60);
  });
  update_set(set, {data, result});
  Floats negated = numbers();
  data.write(negated);
  std::ranges::transform(negated, negated.begin(), std::negate{});
  submit_and_wait(commands);
  EXPECT_EQ(result.read(), mix(negated));
  EXPECT_EQ(data.read(), numbers());
}

TEST_P(LateBinding, ADescriptorThatIsStillMissingFailsTheSubmission) {
  const Graph graph = make_late_graph();
  VkCommandBuffer commands =
      record([&](VkCommandBuffer part) { dispatch(part, graph, make_set(graph.layout, {})); });
  const VkSubmitInfo batch{
      .sType = type_of<VkSubmitInfo>, .commandBufferCount = 1, .pCommandBuffers = &commands};
  EXPECT_EQ(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE), VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "its descriptor has no tensor");
}

TEST_P(LateBinding, ALinearTensorTakesItsImagesRowPitchWhicheverIsBoundFirst) {
  const Graph graph = make_graph({.resources = {{}, aliasing}});
  const BoundTensor source = make_tensor();
  source.write(numbers());
  for (const bool image_is_first : {true, false}) {
    VkImage image = make_image();
    std::span<std::byte> bytes;
    VkDeviceMemory memory = allocate_for(image, bytes);
    if (image_is_first) {
      ASSERT_VK(vkBindImageMemory(device, image, memory, 0));
    }
    const BoundTensor target = make_tensor(aliasing, memory);
    if (!image_is_first) {
      const VkBindImageMemoryInfo binding{type_of<VkBindImageMemoryInfo>, nullptr, image, memory};
      ASSERT_VK(vkBindImageMemory2(device, 1, &binding));
    }
    run([&](VkCommandBuffer commands) {
      dispatch(commands, graph, make_set(graph.layout, {source, target}));
    });
    EXPECT_EQ(texels_of(image, bytes), mix(numbers()));
  }
}

TEST_P(LateBinding, ALinearTensorWithoutAnImageStaysPacked) {
  const Graph graph = make_graph({.resources = {aliasing, aliasing}});
  const BoundTensor source = make_tensor(aliasing);
  const BoundTensor target = make_tensor(aliasing);
  source.write(numbers());
  run([&](VkCommandBuffer commands) {
    dispatch(commands, graph, make_set(graph.layout, {source, target}));
  });
  EXPECT_EQ(Floats(target.as().begin(), target.as().begin() + 60), mix(numbers()));
  // Those commands have the packed layout in them.
  EXPECT_EQ(vkBindImageMemory(device, make_image(), target.memory, 0),
            VK_ERROR_FEATURE_NOT_PRESENT);
  EXPECT_PRED2(contains, take_messages(), "bind the image first");
}

} // namespace
} // namespace sennit::test
