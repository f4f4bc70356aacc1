// Graphs among the application's other commands, and in the order of its queue.
#include "client.hpp"

namespace sennit::test {
namespace {

constexpr VkPipelineBindPoint graphs = VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM;

Floats plus(Floats values, float amount) {
  for (float& value : values) {
    value += amount;
  }
  return values;
}

class Ordering : public Client {
protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(Client::SetUp());
    graph = make_graph();
    a = make_tensor();
    b = make_tensor();
    a.write(numbers());
    forth = make_set(graph.layout, {a, b});
    back = make_set(graph.layout, {b, a});
  }

  /// Binds a shader that adds a push constant to `a`.
  void bind_adder(VkCommandBuffer commands, float amount) {
    const Layout layout = make_layout({1}, true);
    VkPipeline adder = make_shader(layout, R"(
      layout(local_size_x = 5, local_size_y = 3) in;
      layout(binding = 0) uniform tensorARM<float, 4> t;
      layout(push_constant) uniform P { float amount; };
      void main() {
        uint at[4] = {0, gl_WorkGroupID.x, gl_LocalInvocationID.x, gl_LocalInvocationID.y};
        float x;
        tensorReadARM(t, at, x);
        tensorWriteARM(t, at, x + amount);
      })");
    bind_shader(commands, adder, layout, make_set(layout, {a}));
    vkCmdPushConstants(commands, layout.pipeline, VK_SHADER_STAGE_COMPUTE_BIT, 0, 4, &amount);
  }

  VkSemaphore make_semaphore(VkSemaphoreType kind) {
    const VkSemaphoreTypeCreateInfo type{type_of<VkSemaphoreTypeCreateInfo>, nullptr, kind};
    return make(vkCreateSemaphore, vkDestroySemaphore, {.pNext = &type});
  }

  VkCommandBuffer record_dispatch(VkDescriptorSet set) {
    return record([&](VkCommandBuffer commands) { dispatch(commands, graph, set); });
  }

  Graph graph;
  BoundTensor a;
  BoundTensor b;
  VkDescriptorSet forth = VK_NULL_HANDLE;
  VkDescriptorSet back = VK_NULL_HANDLE;
};

INSTANTIATE_TEST_SUITE_P(Layer, Ordering, both_ways);

TEST_P(Ordering, ADispatchLeavesThePipelineSetsAndPushConstants) {
  run([&](VkCommandBuffer commands) {
    bind_adder(commands, 2);
    compute(commands, 4);
    const VkDebugUtilsLabelEXT label{type_of<VkDebugUtilsLabelEXT>, nullptr, "graphs"};
    COMMAND(vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
    dispatch(commands, graph, forth);
    dispatch(commands, graph, back);
    COMMAND(vkCmdEndDebugUtilsLabelEXT)(commands);
    compute(commands, 4);
  });
  EXPECT_EQ(a.read(), plus(mix(mix(plus(numbers(), 2))), 2));
}

TEST_P(Ordering, ADispatchLeavesTheStateForDrawing) {
  const spirv::Words words = spirv::assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main"
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %main = OpFunction %void None %action
    %start = OpLabel
    OpReturn
    OpFunctionEnd)");
  const VkPipelineShaderStageCreateInfo stage{
      type_of<VkPipelineShaderStageCreateInfo>,
      nullptr,
      0,
      VK_SHADER_STAGE_VERTEX_BIT,
      make(vkCreateShaderModule, vkDestroyShaderModule,
           {.codeSize = words.size() * 4, .pCode = words.data()}),
      "main"};
  const VkPipelineVertexInputStateCreateInfo vertices{
      type_of<VkPipelineVertexInputStateCreateInfo>};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      type_of<VkPipelineInputAssemblyStateCreateInfo>, nullptr, 0,
      VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewports{type_of<VkPipelineViewportStateCreateInfo>,
                                                    nullptr, 0, 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      type_of<VkPipelineRasterizationStateCreateInfo>};
  const VkPipelineMultisampleStateCreateInfo samples{type_of<VkPipelineMultisampleStateCreateInfo>,
                                                     nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
  const VkDynamicState states[]{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
                                VK_DYNAMIC_STATE_LINE_WIDTH, VK_DYNAMIC_STATE_CULL_MODE};
  const VkPipelineDynamicStateCreateInfo dynamic{type_of<VkPipelineDynamicStateCreateInfo>, nullptr,
                                                 0, 4, states};
  const VkGraphicsPipelineCreateInfo info{.sType = type_of<VkGraphicsPipelineCreateInfo>,
                                          .stageCount = 1,
                                          .pStages = &stage,
                                          .pVertexInputState = &vertices,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pDynamicState = &dynamic,
                                          .layout = graph.layout.pipeline};
  VkPipeline pipeline = VK_NULL_HANDLE;
  ASSERT_VK(vkCreateGraphicsPipelines(device, nullptr, 1, &info, nullptr, &pipeline));

  // The validation layer reports a draw that lacks any of this state, or a viewport of no width.
  run([&](VkCommandBuffer commands) {
    VkViewport viewport{0, 0, 8, 8, 0, 1};
    const VkRenderingInfo pass{type_of<VkRenderingInfo>, nullptr, 0, {{}, {8, 8}}, 1};
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, own(pipeline, vkDestroyPipeline));
    vkCmdSetViewport(commands, 0, 1, &viewport);
    vkCmdSetScissorWithCount(commands, 1, &pass.renderArea);
    vkCmdSetLineWidth(commands, 1);
    vkCmdSetCullMode(commands, VK_CULL_MODE_NONE);
    viewport = {};
    dispatch(commands, graph, forth);
    vkCmdBeginRendering(commands, &pass);
    vkCmdDraw(commands, 3, 1, 0, 0);
    vkCmdEndRendering(commands);
  });
  EXPECT_EQ(b.read(), mix(numbers()));
}

TEST_P(Ordering, ACommandBufferIsSubmittedAgainAndRecordedAgain) {
  VkCommandBuffer commands = record_dispatch(forth);
  for (int seed = 0; seed < 3; ++seed) {
    a.write(numbers(60, seed));
    submit_and_wait(commands);
    EXPECT_EQ(b.read(), mix(numbers(60, seed)));
  }
  const VkCommandBufferBeginInfo begin{type_of<VkCommandBufferBeginInfo>};
  ASSERT_VK(vkBeginCommandBuffer(commands, &begin));
  dispatch(commands, graph, back);
  ASSERT_VK(vkEndCommandBuffer(commands));
  b.write(numbers());
  submit_and_wait(commands);
  EXPECT_EQ(a.read(), mix(numbers()));
}

TEST_P(Ordering, SecondaryCommandBuffersHoldGraphs) {
  VkCommandBuffer secondary = record(
      [&](VkCommandBuffer commands) {
        bind_adder(commands, 1);
        dispatch(commands, graph, forth);
        dispatch(commands, graph, back);
        compute(commands, 4);
      },
      VK_SUCCESS, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const VkCommandBuffer twice[]{secondary, secondary};
  run([&](VkCommandBuffer commands) {
    vkCmdExecuteCommands(commands, 2, twice);
    bind_adder(commands, 5);
    compute(commands, 4);
  });
  EXPECT_EQ(a.read(), plus(mix(mix(plus(mix(mix(numbers())), 1))), 6));
}

TEST_P(Ordering, AGraphWaitsForASemaphoreThatIsSignalledLater) {
  VkCommandBuffer commands = record_dispatch(forth);
  VkSemaphore timeline = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  const uint64_t start = 1;
  const uint64_t end = 2;
  const VkTimelineSemaphoreSubmitInfo values{
      type_of<VkTimelineSemaphoreSubmitInfo>, nullptr, 1, &start, 1, &end};
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo batch{
      type_of<VkSubmitInfo>, &values, 1, &timeline, &stage, 1, &commands, 1, &timeline};
  VkFence fence = make(vkCreateFence, vkDestroyFence, {});
  ASSERT_VK(vkQueueSubmit(queue, 1, &batch, fence));
  EXPECT_EQ(vkWaitForFences(device, 1, &fence, VK_TRUE, 20'000'000), VK_TIMEOUT);
  EXPECT_EQ(b.read(), Floats(60));

  a.write(numbers(60, 3));
  const VkSemaphoreSignalInfo signal{type_of<VkSemaphoreSignalInfo>, nullptr, timeline, start};
  ASSERT_VK(vkSignalSemaphore(device, &signal));
  const VkSemaphoreWaitInfo wait{type_of<VkSemaphoreWaitInfo>, nullptr, 0, 1, &timeline, &end};
  ASSERT_VK(vkWaitSemaphores(device, &wait, UINT64_MAX));
  EXPECT_EQ(b.read(), mix(numbers(60, 3)));
}

TEST_P(Ordering, BatchesAreChainedByABinarySemaphore) {
  const VkSemaphoreSubmitInfo link{type_of<VkSemaphoreSubmitInfo>, nullptr,
                                   make_semaphore(VK_SEMAPHORE_TYPE_BINARY), 0,
                                   VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM};
  const VkCommandBufferSubmitInfo there{type_of<VkCommandBufferSubmitInfo>, nullptr,
                                        record_dispatch(forth)};
  const VkCommandBufferSubmitInfo rest[]{{there.sType, nullptr, record_dispatch(back)}, there};
  const VkSubmitInfo2 batches[]{
      {type_of<VkSubmitInfo2>, nullptr, 0, 0, nullptr, 1, &there, 1, &link},
      {type_of<VkSubmitInfo2>, nullptr, 0, 1, &link, 2, rest}};
  ASSERT_VK(vkQueueSubmit2(queue, 2, batches, VK_NULL_HANDLE));
  ASSERT_VK(vkQueueWaitIdle(queue));
  EXPECT_EQ(b.read(), mix(mix(mix(numbers()))));
}

TEST_P(Ordering, TensorBarriersComeBareInAListOrWithAnEvent) {
  const VkTensorMemoryBarrierARM bare{.sType = type_of<VkTensorMemoryBarrierARM>,
                                      .srcStageMask = VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM,
                                      .srcAccessMask = VK_ACCESS_2_DATA_GRAPH_WRITE_BIT_ARM,
                                      .dstStageMask = VK_PIPELINE_STAGE_2_TRANSFER_BIT,
                                      .dstAccessMask = VK_ACCESS_2_TRANSFER_READ_BIT,
                                      .tensor = b.handle};
  const VkTensorDependencyInfoARM list{type_of<VkTensorDependencyInfoARM>, nullptr, 1, &bare};
  const std::pair<const void*, bool> forms[]{{&bare, false}, {&list, false}, {&bare, true}};
  // Without the barrier, the validation layer reports a hazard between the graph and the copy.
  for (const auto& [chain, has_event] : forms) {
    const BoundTensor copy = make_tensor();
    const VkDependencyInfo dependency{type_of<VkDependencyInfo>, chain};
    run([&](VkCommandBuffer commands) {
      vkCmdBindPipeline(commands, graphs, graph.pipeline);
      vkCmdBindDescriptorSets(commands, graphs, graph.layout.pipeline, 0, 1, &forth, 0, nullptr);
      COMMAND(vkCmdDispatchDataGraphARM)(commands, graph.session, nullptr);
      if (has_event) {
        VkEvent event = make(vkCreateEvent, vkDestroyEvent, {});
        vkCmdSetEvent2(commands, event, &dependency);
        vkCmdWaitEvents2(commands, 1, &event, &dependency);
      } else {
        vkCmdPipelineBarrier2(commands, &dependency);
      }
      copy_tensor(commands, b, copy);
    });
    EXPECT_EQ(copy.read(), mix(numbers()));
  }
}

TEST_P(Ordering, SetsAreFilledByTemplatesCopiesAndPushes) {
  const VkDescriptorUpdateTemplateEntry entry{
      0, 0, 2, VK_DESCRIPTOR_TYPE_TENSOR_ARM, offsetof(BoundTensor, view), sizeof(BoundTensor)};
  VkDescriptorUpdateTemplate pattern =
      make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
           {.descriptorUpdateEntryCount = 1,
            .pDescriptorUpdateEntries = &entry,
            .descriptorSetLayout = graph.layout.set});
  const BoundTensor tensors[]{a, b};
  VkDescriptorSet by_template = make_set(graph.layout, {});
  vkUpdateDescriptorSetWithTemplate(device, by_template, pattern, tensors);
  VkDescriptorSet by_copy = make_set(graph.layout, {});
  const VkCopyDescriptorSet copy{
      type_of<VkCopyDescriptorSet>, nullptr, back, 0, 0, by_copy, 0, 0, 2};
  vkUpdateDescriptorSets(device, 0, nullptr, 1, &copy);

  const Graph pushed =
      make_graph({.set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT});
  run([&](VkCommandBuffer commands) {
    dispatch(commands, graph, by_template);
    dispatch(commands, graph, by_copy);
    for (uint32_t binding = 0; binding < 2; ++binding) {
      const VkWriteDescriptorSetTensorARM view{type_of<VkWriteDescriptorSetTensorARM>, nullptr, 1,
                                               &tensors[binding].view};
      const VkWriteDescriptorSet write{type_of<VkWriteDescriptorSet>, &view, nullptr, binding, 0, 1,
                                       entry.descriptorType};
      COMMAND(vkCmdPushDescriptorSetKHR)(commands, graphs, pushed.layout.pipeline, 0, 1, &write);
    }
    dispatch(commands, pushed, VK_NULL_HANDLE);
  });
  EXPECT_EQ(b.read(), mix(mix(mix(numbers()))));
}

TEST_P(Ordering, AQueryAroundAGraphNeedsShaders) {
  VkQueryPool queries =
      make(vkCreateQueryPool, vkDestroyQueryPool,
           {.queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS,
            .queryCount = 1,
            .pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT});
  const bool is_cut = GetParam() == "cpu";
  const auto measure = [&](VkCommandBuffer commands) {
    vkCmdBeginQuery(commands, queries, 0, 0);
    dispatch(commands, graph, forth);
    vkCmdEndQuery(commands, queries, 0);
  };
  record(measure, is_cut ? VK_ERROR_FEATURE_NOT_PRESENT : VK_SUCCESS);
  EXPECT_EQ(contains(take_messages(), "needs SENNIT_LAYER_DEVICE=vulkan"), is_cut);
}

} // namespace
} // namespace sennit::test
