// Graphs and tensors together with Vulkan 1.4 and with other extensions.
#include "client.hpp"

#include "spirv/glsl.hpp"

#include <bit>
#include <cstddef>

namespace sennit::test {
namespace {

constexpr VkShaderStageFlagBits compute_stage = VK_SHADER_STAGE_COMPUTE_BIT;
constexpr auto by_file = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

class Extensions : public Client {
protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(create_instance(VK_API_VERSION_1_4));
    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions{type_of<decltype(conditions)>};
    VkPhysicalDeviceShaderObjectFeaturesEXT objects{type_of<decltype(objects)>, &conditions};
    VkPhysicalDeviceDataGraphFeaturesARM graphs{type_of<decltype(graphs)>, &objects};
    VkPhysicalDeviceTensorFeaturesARM tensors{type_of<decltype(tensors)>, &graphs};
    VkPhysicalDeviceVulkan14Features v14{type_of<decltype(v14)>, &tensors};
    VkPhysicalDeviceVulkan13Features v13{type_of<decltype(v13)>, &v14};
    VkPhysicalDeviceFeatures2 all{type_of<decltype(all)>, &v13};
    vkGetPhysicalDeviceFeatures2(physical, &all);
    ASSERT_VK(create_device(
        &all, {VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME,
               VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME, VK_EXT_SAMPLE_LOCATIONS_EXTENSION_NAME,
               VK_EXT_SHADER_OBJECT_EXTENSION_NAME, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME}));
  }

  /// A shader object that adds a push constant to the first element of its tensor.
  VkShaderEXT make_adder(const Layout& layout) {
    const spirv::Words words = spirv::compile_glsl(R"(#version 460
      #extension GL_ARM_tensors : require
      layout(binding = 0) uniform tensorARM<float, 4> t;
      layout(push_constant) uniform P { float amount; };
      void main() {
        float x;
        tensorReadARM(t, uint[](0, 0, 0, 0), x);
        tensorWriteARM(t, uint[](0, 0, 0, 0), x + amount);
      })");
    const VkPushConstantRange constants{compute_stage, 0, sizeof(float)};
    const VkShaderCreateInfoEXT info{.sType = type_of<VkShaderCreateInfoEXT>,
                                     .stage = compute_stage,
                                     .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                     .codeSize = words.size() * sizeof(uint32_t),
                                     .pCode = words.data(),
                                     .pName = "main",
                                     .setLayoutCount = 1,
                                     .pSetLayouts = &layout.set,
                                     .pushConstantRangeCount = 1,
                                     .pPushConstantRanges = &constants};
    VkShaderEXT shader = VK_NULL_HANDLE;
    EXPECT_VK(COMMAND(vkCreateShadersEXT)(device, 1, &info, nullptr, &shader));
    return own(shader, COMMAND(vkDestroyShaderEXT));
  }

  using Binder = std::function<void(VkCommandBuffer, const Layout&, const BoundTensor&)>;

  /// Binds the adder once, with its tensor by `bind`, and runs it before and after a graph.
  void expect_lasts_beyond_a_graph(VkDescriptorSetLayoutCreateFlags flags, const Binder& bind) {
    const Graph graph = make_graph();
    const BoundTensor source = make_tensor();
    const BoundTensor target = make_tensor();
    const Layout layout = make_layout({1}, true, flags);
    VkShaderEXT adder = make_adder(layout);
    run([&](VkCommandBuffer commands) {
      float amount = 2;
      const VkPushConstantsInfo constants{
          type_of<VkPushConstantsInfo>, nullptr, layout.pipeline, compute_stage, 0, 4, &amount};
      COMMAND(vkCmdBindShadersEXT)(commands, 1, &compute_stage, &adder);
      COMMAND(vkCmdPushConstants2)(commands, &constants);
      amount = 100;
      bind(commands, layout, source);
      compute(commands, 1);
      dispatch(commands, graph, make_set(graph.layout, {source, target}));
      compute(commands, 1);
    });
    Floats expected(60);
    expected[0] = 2;
    EXPECT_EQ(target.read(), mix(expected));
    expected[0] = 4;
    EXPECT_EQ(source.read(), expected);
  }

  /// In dedicated memory, which `exchange` exports or imports.
  BoundTensor make_external_tensor(const void* exchange) {
    const Description description;
    const VkTensorDescriptionARM described = description.get();
    const VkExternalMemoryTensorCreateInfoARM external{type_of<VkExternalMemoryTensorCreateInfoARM>,
                                                       nullptr, by_file};
    BoundTensor tensor{make(COMMAND(vkCreateTensorARM), COMMAND(vkDestroyTensorARM),
                            {.pNext = &external, .pDescription = &described})};
    const VkTensorMemoryRequirementsInfoARM query{type_of<VkTensorMemoryRequirementsInfoARM>,
                                                  nullptr, tensor.handle};
    VkMemoryRequirements2 found{type_of<VkMemoryRequirements2>};
    COMMAND(vkGetTensorMemoryRequirementsARM)(device, &query, &found);
    const VkMemoryRequirements& needs = found.memoryRequirements;
    const VkMemoryDedicatedAllocateInfoTensorARM dedicated{
        type_of<VkMemoryDedicatedAllocateInfoTensorARM>, exchange, tensor.handle};
    tensor.memory =
        make(vkAllocateMemory, vkFreeMemory,
             {.pNext = &dedicated,
              .allocationSize = needs.size,
              .memoryTypeIndex = static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))});
    const VkBindTensorMemoryInfoARM bind{type_of<VkBindTensorMemoryInfoARM>, nullptr, tensor.handle,
                                         tensor.memory};
    EXPECT_VK(COMMAND(vkBindTensorMemoryARM)(device, 1, &bind));
    tensor.view = make(COMMAND(vkCreateTensorViewARM), COMMAND(vkDestroyTensorViewARM),
                       {.tensor = tensor.handle, .format = description.format});
    return tensor;
  }
};

INSTANTIATE_TEST_SUITE_P(Layer, Extensions, both_ways);

TEST_P(Extensions, AShaderObjectKeepsItsBoundSetBeyondAGraph) {
  expect_lasts_beyond_a_graph(
      0, [&](VkCommandBuffer commands, const Layout& layout, const BoundTensor& tensor) {
        VkDescriptorSet set = make_set(layout, {tensor});
        const VkBindDescriptorSetsInfo info{
            type_of<VkBindDescriptorSetsInfo>, nullptr, compute_stage, layout.pipeline, 0, 1, &set};
        COMMAND(vkCmdBindDescriptorSets2)(commands, &info);
      });
}

TEST_P(Extensions, AShaderObjectKeepsItsPushedSetBeyondAGraph) {
  const auto push = [&](VkCommandBuffer commands, const Layout& layout, const BoundTensor& tensor) {
    const VkWriteDescriptorSetTensorARM view{type_of<VkWriteDescriptorSetTensorARM>, nullptr, 1,
                                             &tensor.view};
    const VkWriteDescriptorSet write{type_of<VkWriteDescriptorSet>, &view, nullptr, 0, 0, 1,
                                     VK_DESCRIPTOR_TYPE_TENSOR_ARM};
    const VkPushDescriptorSetInfo info{
        type_of<VkPushDescriptorSetInfo>, nullptr, compute_stage, layout.pipeline, 0, 1, &write};
    COMMAND(vkCmdPushDescriptorSet2)(commands, &info);
  };
  expect_lasts_beyond_a_graph(VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT, push);
}

TEST_P(Extensions, AShaderObjectKeepsWhatATemplatePushedBeyondAGraph) {
  const auto push = [&](VkCommandBuffer commands, const Layout& layout, const BoundTensor& tensor) {
    const VkDescriptorUpdateTemplateEntry entry{0, 0, 1, VK_DESCRIPTOR_TYPE_TENSOR_ARM};
    VkDescriptorUpdateTemplate pattern =
        make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
             {.descriptorUpdateEntryCount = 1,
              .pDescriptorUpdateEntries = &entry,
              .templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS,
              .pipelineBindPoint = VK_PIPELINE_BIND_POINT_COMPUTE,
              .pipelineLayout = layout.pipeline});
    const VkPushDescriptorSetWithTemplateInfo info{type_of<VkPushDescriptorSetWithTemplateInfo>,
                                                   nullptr,
                                                   pattern,
                                                   layout.pipeline,
                                                   0,
                                                   &tensor.view};
    COMMAND(vkCmdPushDescriptorSetWithTemplate2)(commands, &info);
  };
  expect_lasts_beyond_a_graph(VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT, push);
}

/// The validation layer would refuse the emptied structure, if it were recorded again.
TEST_P(Extensions, StateThatIsGivenInStructuresIsRecordedAgainFromCopies) {
  const Graph graph = make_graph();
  const BoundTensor source = make_tensor();
  const BoundTensor target = make_tensor();
  run([&](VkCommandBuffer commands) {
    const std::vector<VkSampleLocationEXT> places(4, {0.5F, 0.5F});
    VkSampleLocationsInfoEXT info{type_of<VkSampleLocationsInfoEXT>,
                                  nullptr,
                                  VK_SAMPLE_COUNT_4_BIT,
                                  {1, 1},
                                  4,
                                  places.data()};
    COMMAND(vkCmdSetSampleLocationsEXT)(commands, &info);
    info.sampleLocationsCount = 0;
    info.pSampleLocations = nullptr;
    dispatch(commands, graph, make_set(graph.layout, {source, target}));
  });
  EXPECT_EQ(take_messages(), "");
  EXPECT_EQ(target.read(), mix(Floats(60)));
}

TEST_P(Extensions, AGraphWritesImportedMemoryThatItsExporterMaps) {
  const Description description;
  const VkTensorDescriptionARM described = description.get();
  const VkPhysicalDeviceExternalTensorInfoARM question{
      type_of<VkPhysicalDeviceExternalTensorInfoARM>, nullptr, 0, &described, by_file};
  VkExternalTensorPropertiesARM answer{type_of<VkExternalTensorPropertiesARM>};
  reinterpret_cast<PFN_vkGetPhysicalDeviceExternalTensorPropertiesARM>(vkGetInstanceProcAddr(
      instance, "vkGetPhysicalDeviceExternalTensorPropertiesARM"))(physical, &question, &answer);
  EXPECT_EQ(answer.externalMemoryProperties.externalMemoryFeatures,
            VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);

  const VkExportMemoryAllocateInfo offer{type_of<VkExportMemoryAllocateInfo>, nullptr, by_file};
  BoundTensor exported = make_external_tensor(&offer);
  const VkMemoryGetFdInfoKHR which{type_of<VkMemoryGetFdInfoKHR>, nullptr, exported.memory,
                                   by_file};
  VkImportMemoryFdInfoKHR file{type_of<VkImportMemoryFdInfoKHR>, nullptr, by_file};
  ASSERT_VK(COMMAND(vkGetMemoryFdKHR)(device, &which, &file.fd));
  const BoundTensor imported = make_external_tensor(&file);

  const Graph graph = make_graph();
  const BoundTensor source = make_tensor();
  source.write(numbers());
  run([&](VkCommandBuffer commands) {
    dispatch(commands, graph, make_set(graph.layout, {source, imported}));
  });

  const VkMemoryMapInfo all{
      .sType = type_of<VkMemoryMapInfo>, .memory = exported.memory, .size = VK_WHOLE_SIZE};
  void* data = nullptr;
  ASSERT_VK(COMMAND(vkMapMemory2)(device, &all, &data));
  exported.bytes = {static_cast<std::byte*>(data), source.bytes.size()};
  EXPECT_EQ(exported.read(), mix(numbers()));
  const VkMemoryUnmapInfo done{.sType = type_of<VkMemoryUnmapInfo>, .memory = exported.memory};
  EXPECT_VK(COMMAND(vkUnmapMemory2)(device, &done));
}

TEST_P(Extensions, AGraphThatAConditionSkipsLeavesAnOutputWithGapsAlone) {
  const Description padded{.strides = {256, 64, 12, 4}};
  const Graph graph = make_graph({.resources = {{}, padded}});
  const BoundTensor target = make_tensor(padded);
  VkDescriptorSet set = make_set(graph.layout, {make_tensor(), target});
  const BoundTensor flag = make_tensor({{1}});
  VkBuffer condition = make(vkCreateBuffer, vkDestroyBuffer,
                            {.size = 4, .usage = VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT});
  ASSERT_VK(vkBindBufferMemory(device, condition, flag.memory, 0));
  const auto conditionally = [&](VkCommandBuffer commands) {
    const VkConditionalRenderingBeginInfoEXT info{type_of<VkConditionalRenderingBeginInfoEXT>,
                                                  nullptr, condition};
    COMMAND(vkCmdBeginConditionalRenderingEXT)(commands, &info);
    dispatch(commands, graph, set);
    COMMAND(vkCmdEndConditionalRenderingEXT)(commands);
  };
  if (GetParam() == "cpu") {
    record(conditionally, VK_ERROR_FEATURE_NOT_PRESENT);
    EXPECT_PRED2(contains, take_messages(), "conditional rendering");
    return;
  }
  VkCommandBuffer commands = record(conditionally);
  target.write(numbers(64));
  submit_and_wait(commands);
  EXPECT_EQ(target.read(), numbers(64));
  flag.write({1});
  submit_and_wait(commands);
  EXPECT_EQ(target.read()[0], mix({0, 0, 0})[0]);
}

TEST_P(Extensions, ATemplateGivesAShaderAnImageInTheLayoutForAliasing) {
  constexpr VkFormat format = VK_FORMAT_R32_SFLOAT;
  constexpr VkImageLayout aliasing = VK_IMAGE_LAYOUT_TENSOR_ALIASING_ARM;
  constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  VkImage image =
      make(vkCreateImage, vkDestroyImage,
           {.imageType = VK_IMAGE_TYPE_2D,
            .format = format,
            .extent = {1, 1, 1},
            .mipLevels = 1,
            .arrayLayers = 1,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = VK_IMAGE_USAGE_TENSOR_ALIASING_BIT_ARM | VK_IMAGE_USAGE_STORAGE_BIT});
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, image, &needs);
  // It is linear in secret, so it must share no page with optimally tiled neighbours.
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  EXPECT_EQ(needs.alignment % properties.limits.bufferImageGranularity, 0);
  EXPECT_EQ(needs.size % properties.limits.bufferImageGranularity, 0);
  BoundTensor texel;
  ASSERT_VK(vkBindImageMemory(device, image, allocate(needs, texel.bytes), 0));

  const VkDescriptorSetLayoutBinding binding{0, type, 1, compute_stage};
  Layout layout{make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                     {.bindingCount = 1, .pBindings = &binding})};
  layout.pipeline = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                         {.setLayoutCount = 1, .pSetLayouts = &layout.set});
  const VkDescriptorPoolSize size{type, 1};
  VkDescriptorPool pool = make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                               {.maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size});
  const VkDescriptorSetAllocateInfo allocation{type_of<VkDescriptorSetAllocateInfo>, nullptr, pool,
                                               1, &layout.set};
  VkDescriptorSet set = VK_NULL_HANDLE;
  ASSERT_VK(vkAllocateDescriptorSets(device, &allocation, &set));

  const VkDescriptorUpdateTemplateEntry entry{0, 0, 1, type};
  VkDescriptorUpdateTemplate pattern =
      make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
           {.descriptorUpdateEntryCount = 1,
            .pDescriptorUpdateEntries = &entry,
            .descriptorSetLayout = layout.set});
  VkImageView view = make(vkCreateImageView, vkDestroyImageView,
                          {.image = image,
                           .viewType = VK_IMAGE_VIEW_TYPE_2D,
                           .format = format,
                           .subresourceRange = whole});
  const VkDescriptorImageInfo descriptor{VK_NULL_HANDLE, view, aliasing};
  vkUpdateDescriptorSetWithTemplate(device, set, pattern, &descriptor);

  VkPipeline painter = make_shader(layout, R"(
    layout(binding = 0, r32f) uniform image2D picture;
    void main() { imageStore(picture, ivec2(0), vec4(7)); })");
  run([&](VkCommandBuffer commands) {
    const VkImageMemoryBarrier change{.sType = type_of<VkImageMemoryBarrier>,
                                      .dstAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                      .newLayout = aliasing,
                                      .image = image,
                                      .subresourceRange = whole};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                         &change);
    bind_shader(commands, painter, layout, set);
    compute(commands, 1);
  });
  EXPECT_EQ(texel.read()[0], 7);
}

} // namespace
} // namespace sennit::test
