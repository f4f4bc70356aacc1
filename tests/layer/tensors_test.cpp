// Tensors in copies and in shaders, with strides, and in the memory of buffers and images.
#include "client.hpp"

#include "base/text.hpp"

#include <random>

namespace sennit::test {
namespace {

class Tensors : public Client {
protected:
  /// Runs one workgroup.
  void run_shader(const std::vector<uint32_t>& counts, const std::vector<BoundTensor>& tensors,
                  const std::string& source, const VkSpecializationInfo* specialization = nullptr,
                  bool is_inline = false) {
    const Layout layout = make_layout(counts);
    VkPipeline shader = make_shader(layout, source, specialization, is_inline);
    run([&](VkCommandBuffer commands) {
      bind_shader(commands, shader, layout, make_set(layout, tensors));
      compute(commands, 1);
    });
  }

  VkBuffer alias_as_buffer(const BoundTensor& tensor) {
    VkBuffer buffer =
        make(vkCreateBuffer, vkDestroyBuffer,
             {.size = tensor.bytes.size(),
              .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT});
    EXPECT_VK(vkBindBufferMemory(device, buffer, tensor.memory, 0));
    return buffer;
  }

  /// Optimally tiled RGBA8, with a tensor in its memory.
  std::pair<VkImage, BoundTensor> make_image(const Description& description) {
    VkImage image = make(
        vkCreateImage, vkDestroyImage,
        {.imageType = VK_IMAGE_TYPE_2D,
         .format = VK_FORMAT_R8G8B8A8_UNORM,
         .extent = {5, 6, 1},
         .mipLevels = 1,
         .arrayLayers = 1,
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .usage = VK_IMAGE_USAGE_TENSOR_ALIASING_BIT_ARM | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                  VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    std::span<std::byte> bytes;
    VkDeviceMemory memory = allocate(needs, bytes);
    EXPECT_VK(vkBindImageMemory(device, image, memory, 0));
    return {image, make_tensor(description, memory)};
  }
};

INSTANTIATE_TEST_SUITE_P(Layer, Tensors, both_ways);

void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
  constexpr auto stages = VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM | VK_PIPELINE_STAGE_2_TRANSFER_BIT;
  constexpr auto accesses = VK_ACCESS_2_DATA_GRAPH_READ_BIT_ARM | VK_ACCESS_2_TRANSFER_READ_BIT |
                            VK_ACCESS_2_MEMORY_WRITE_BIT;
  const VkImageMemoryBarrier2 change{type_of<VkImageMemoryBarrier2>,
                                     nullptr,
                                     stages,
                                     accesses,
                                     stages,
                                     accesses,
                                     from,
                                     to,
                                     0,
                                     0,
                                     image,
                                     {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  const VkDependencyInfo info{.sType = type_of<VkDependencyInfo>,
                              .imageMemoryBarrierCount = 1,
                              .pImageMemoryBarriers = &change};
  vkCmdPipelineBarrier2(commands, &info);
}

/// Where each element of an f32 tensor is, in row-major order and counted in elements.
std::vector<int64_t> places_of(const Description& description) {
  std::vector<int64_t> places{0};
  for (size_t axis = 0; axis < description.shape.size(); ++axis) {
    std::vector<int64_t> finer;
    for (const int64_t place : places) {
      for (int64_t i = 0; i < description.shape[axis]; ++i) {
        finer.push_back(place + i * description.strides[axis] / 4);
      }
    }
    places = finer;
  }
  return places;
}

/// The memory of such a tensor, with zeros in the gaps.
Floats spread(const Floats& values, const Description& description) {
  Floats memory(description.shape[0] * description.strides[0] / 4);
  const std::vector<int64_t> places = places_of(description);
  for (size_t i = 0; i < places.size(); ++i) {
    memory[places[i]] = values[i];
  }
  return memory;
}

Description with_random_gaps(Sizes shape, std::mt19937& random) {
  Sizes strides(shape.size(), 4);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis] + 4 * static_cast<int64_t>(random() % 3);
  }
  return {std::move(shape), VK_FORMAT_R32_SFLOAT, strides};
}

TEST_P(Tensors, AreCopiedBetweenAnyStrides) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    Sizes shape(1 + random() % 5);
    std::ranges::generate(shape, [&] { return 1 + random() % 3; });
    const Description from = with_random_gaps(shape, random);
    const Description to = with_random_gaps(shape, random);
    const BoundTensor source = make_tensor(from);
    const BoundTensor target = make_tensor(to);
    source.write(spread(numbers(243), from));
    run([&](VkCommandBuffer commands) { copy_tensor(commands, source, target); });
    ASSERT_EQ(target.read(), spread(numbers(243), to)) << "round " << round;
  }
}

TEST_P(Tensors, WithGapsGoThroughGraphs) {
  const Description from{.strides = {512, 100, 16, 4}};
  const Description to{.strides = {272, 68, 12, 4}};
  const Graph graph = make_graph({.resources = {from, to}});
  const BoundTensor source = make_tensor(from);
  const BoundTensor target = make_tensor(to);
  source.write(spread(numbers(), from));
  VkDescriptorSet set = make_set(graph.layout, {source, target});
  run([&](VkCommandBuffer commands) {
    dispatch(commands, graph, set);
    dispatch(commands, graph, set);
  });
  EXPECT_EQ(target.read(), spread(mix(numbers()), to));
}

TEST_P(Tensors, AliasOptimalImagesAndBuffersAroundAGraphThatBendsRescale) {
  const Description texels{{1, 6, 5, 4}, VK_FORMAT_R8_SINT, {}, true};
  const Graph graph = make_graph({"fade.spvasm", "fade", {texels, texels}, {}});
  EXPECT_PRED2(contains, take_messages(), "taken as single rounding");
  const auto [bright, source] = make_image(texels);
  const auto [faded, target] = make_image(texels);
  const BoundTensor host = make_tensor({{120}, VK_FORMAT_R8_UINT});
  std::vector<uint8_t> expected;
  for (int i = 0; i < 120; ++i) {
    host.as<uint8_t>()[i] = i * 37;
    expected.push_back(((host.as<uint8_t>()[i] - 128 + 1) >> 1) + 128);
  }
  VkBuffer buffer = alias_as_buffer(host);
  const VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {5, 6, 1}};
  constexpr VkImageLayout aliasing = VK_IMAGE_LAYOUT_TENSOR_ALIASING_ARM;
  run([&](VkCommandBuffer commands) {
    change_layout(commands, bright, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    vkCmdCopyBufferToImage(commands, buffer, bright, VK_IMAGE_LAYOUT_GENERAL, 1, &all);
    change_layout(commands, bright, VK_IMAGE_LAYOUT_GENERAL, aliasing);
    change_layout(commands, faded, VK_IMAGE_LAYOUT_UNDEFINED, aliasing);
    dispatch(commands, graph, make_set(graph.layout, {source, target}));
    change_layout(commands, faded, aliasing, VK_IMAGE_LAYOUT_GENERAL);
    vkCmdCopyImageToBuffer(commands, faded, VK_IMAGE_LAYOUT_GENERAL, buffer, 1, &all);
  });
  EXPECT_EQ(host.read<uint8_t>(), expected);
}

TEST_P(Tensors, InShadersHaveSizesStridesAndBounds) {
  const Description padded{{2, 3}, VK_FORMAT_R32_SFLOAT, {16, 4}};
  const BoundTensor source = make_tensor(padded);
  const BoundTensor target = make_tensor({{4, 3}, VK_FORMAT_R32_SFLOAT, {16, 4}});
  source.write({1, 2, 3, -1, 4, 5, 6, -1});
  run_shader({1, 1}, {source, target}, R"(
    layout(binding = 0) readonly uniform tensorARM<float, 2> source;
    layout(binding = 1) writeonly uniform tensorARM<float, 2> target;
    void main() {
      float row[3];
      tensorReadARM(source, uint[](1, 1), row, gl_TensorOperandsOutOfBoundsValueARM, 9.0);
      tensorWriteARM(target, uint[](0, 0), row);
      tensorReadARM(source, uint[](0, 1), row);
      tensorWriteARM(target, uint[](1, 0), row);
      tensorWriteARM(target, uint[](2, 1), float[](tensorSizeARM(source, 0), 7, 8, 8));
      tensorReadARM(source, uint[](2, 0), row[0], gl_TensorOperandsOutOfBoundsValueARM, 5.0);
      tensorWriteARM(target, uint[](3, 0), row[0] + tensorSizeARM(target, 1));
      tensorWriteARM(target, uint[](0x40000000, 0), 8.0);
    })");
  EXPECT_EQ(target.read(), (Floats{5, 6, 9, 0, 2, 3, 0, 0, 0, 2, 7, 0, 8, 0, 0, 0}));
}

TEST_P(Tensors, InShadersHaveEveryElementType) {
  const std::tuple<const char*, VkFormat, size_t> types[]{
      {"bool", VK_FORMAT_R8_BOOL_ARM, 1},    {"int8_t", VK_FORMAT_R8_SINT, 1},
      {"uint16_t", VK_FORMAT_R16_UINT, 2},   {"float16_t", VK_FORMAT_R16_SFLOAT, 2},
      {"int", VK_FORMAT_R32_SINT, 4},        {"int64_t", VK_FORMAT_R64_SINT, 8},
      {"float64_t", VK_FORMAT_R64_SFLOAT, 8}};
  for (const auto& [name, format, bytes] : types) {
    const BoundTensor tensor = make_tensor({{4}, format});
    std::vector<uint8_t> expected(4 * bytes);
    for (size_t i = 0; i < bytes; ++i) {
      expected[bytes + i] = expected[3 * bytes + i] = tensor.as<uint8_t>()[bytes + i] = 1 + i;
    }
    run_shader({1}, {tensor}, text("#define T ", name, R"(
      layout(binding = 0) uniform tensorARM<T, 1> t;
      void main() {
        T pair[2];
        tensorReadARM(t, uint[](0), pair);
        tensorWriteARM(t, uint[](2), pair);
      })"));
    EXPECT_EQ(tensor.read<uint8_t>(), expected) << name;
  }
}

TEST_P(Tensors, InShadersComeInArraysAndAsParameters) {
  const std::vector tensors{make_tensor({{2}}), make_tensor({{3}}), make_tensor({{4}})};
  run_shader({3}, tensors, R"(
    layout(local_size_x = 3) in;
    layout(binding = 0) uniform tensorARM<float, 1> tensors[3];
    uint size_of(tensorARM<float, 1> t) { return tensorSizeARM(t, 0); }
    void main() {
      uint i = gl_LocalInvocationID.x;
      tensorWriteARM(tensors[nonuniformEXT(i)], uint[](i), float(size_of(tensors[2]) + i));
    })");
  EXPECT_EQ(tensors[0].read(), (Floats{4, 0}));
  EXPECT_EQ(tensors[1].read(), (Floats{0, 5, 0}));
  EXPECT_EQ(tensors[2].read(), (Floats{0, 0, 6, 0}));
}

TEST_P(Tensors, InShadersAreAccessedInSpecializedLengths) {
  const int32_t length = 3;
  const VkSpecializationMapEntry entry{7, 0, sizeof length};
  const VkSpecializationInfo specialization{1, &entry, sizeof length, &length};
  for (const bool is_inline : {false, true}) {
    const BoundTensor tensor = make_tensor({{8}});
    tensor.write({1, 2, 3, 4});
    const char* source = R"(
      layout(constant_id = 7) const int count = 1;
      layout(binding = 0) uniform tensorARM<float, 1> t;
      void main() {
        float run[count];
        tensorReadARM(t, uint[](0), run);
        tensorWriteARM(t, uint[](4), run);
      })";
    run_shader({1}, {tensor}, source, &specialization, is_inline);
    EXPECT_EQ(tensor.read(), (Floats{1, 2, 3, 4, 1, 2, 3, 0}));
  }
}

TEST_P(Tensors, RefuseBadDescriptionsAndTooLittleMemory) {
  const auto expect_refused = [&](const Description& description, const char* reason) {
    const VkTensorDescriptionARM described = description.get();
    const VkTensorCreateInfoARM info{type_of<VkTensorCreateInfoARM>, nullptr, 0, &described};
    VkTensorARM tensor = VK_NULL_HANDLE;
    EXPECT_LT(COMMAND(vkCreateTensorARM)(device, &info, nullptr, &tensor), VK_SUCCESS);
    EXPECT_PRED2(contains, take_messages(), reason);
  };
  expect_refused({.format = VK_FORMAT_R8G8_UINT}, "cannot have the format");
  expect_refused({Sizes(9, 1)}, "9 dimensions");
  expect_refused({{2, 0}}, "has no elements");
  expect_refused({.strides = {240, 56, 12, 4}}, "axis 1 of the tensor f32[1x4x5x3] has the stride");
  expect_refused({{1 << 20, 1 << 20}}, "expected at most");

  const Description large{{1000}};
  const VkTensorDescriptionARM described = large.get();
  const VkBindTensorMemoryInfoARM bind{
      type_of<VkBindTensorMemoryInfoARM>, nullptr,
      make(COMMAND(vkCreateTensorARM), COMMAND(vkDestroyTensorARM), {.pDescription = &described}),
      make_tensor().memory};
  EXPECT_EQ(COMMAND(vkBindTensorMemoryARM)(device, 1, &bind), VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "needs 4000 bytes at offset 0, but the memory has 240");
}

TEST_P(Tensors, AndGraphsTakeNamesAndPrivateData) {
  VkPrivateDataSlot slot = make(vkCreatePrivateDataSlot, vkDestroyPrivateDataSlot, {});
  const std::pair<VkObjectType, void*> objects[]{{VK_OBJECT_TYPE_TENSOR_ARM, make_tensor().handle},
                                                 {VK_OBJECT_TYPE_PIPELINE, make_graph().pipeline}};
  for (const auto& [type, object] : objects) {
    const auto handle = reinterpret_cast<uint64_t>(object);
    const VkDebugUtilsObjectNameInfoEXT name{type_of<VkDebugUtilsObjectNameInfoEXT>, nullptr, type,
                                             handle, "name"};
    EXPECT_VK(COMMAND(vkSetDebugUtilsObjectNameEXT)(device, &name));
    EXPECT_VK(vkSetPrivateData(device, type, handle, slot, type));
    uint64_t data = 0;
    vkGetPrivateData(device, type, handle, slot, &data);
    EXPECT_EQ(data, type);
  }
}

} // namespace
} // namespace sennit::test
