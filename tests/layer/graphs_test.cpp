// Creating graph pipelines: constants, specialization, the cache, the log, and bad input.
#include "client.hpp"

#include <cmath>
#include <thread>

namespace sennit::test {
namespace {

class Graphs : public Client {
protected:
  Floats apply(const Graph& graph, const Floats& input, const Description& description = {}) {
    const BoundTensor source = make_tensor(description);
    const BoundTensor target = make_tensor(description);
    source.write(input);
    VkDescriptorSet set = make_set(graph.layout, {source, target});
    run([&](VkCommandBuffer commands) { dispatch(commands, graph, set); });
    return target.read();
  }

  VkPipelineCache make_cache(const std::string& data = "") {
    return make(vkCreatePipelineCache, vkDestroyPipelineCache,
                {.initialDataSize = data.size(), .pInitialData = data.data()});
  }

  std::string data_of(VkPipelineCache cache) {
    size_t bytes = 0;
    EXPECT_VK(vkGetPipelineCacheData(device, cache, &bytes, nullptr));
    std::string data(bytes, 0);
    EXPECT_VK(vkGetPipelineCacheData(device, cache, &bytes, data.data()));
    return data;
  }
};

INSTANTIATE_TEST_SUITE_P(Layer, Graphs, both_ways);

TEST_P(Graphs, RunInTheChosenWayAndInTheSessionsMemory) {
  const Graph graph = make_graph();
  EXPECT_PRED2(contains, graph.log, "way: " + GetParam());
  EXPECT_EQ(apply(graph, numbers()), mix(numbers()));
  EXPECT_NE(std::ranges::max(graph.session_memory), std::byte{0});
}

TEST_P(Graphs, TakeTheNamedEntryPointOfAnInlineModule) {
  Floats expected = numbers();
  std::ranges::transform(expected, expected.begin(), [](float x) { return std::abs(x); });
  const Graph graph = make_graph({.entry_point = "magnitude", .is_inline = true});
  EXPECT_EQ(apply(graph, numbers()), expected);
  // It needs no arena, and clients allocate one all the same.
  EXPECT_FALSE(graph.session_memory.empty());
}

TEST_P(Graphs, AreSpecializedAndTakeStridedConstants) {
  const uint32_t values[]{77, 9};
  const VkSpecializationMapEntry entries[]{{0, 4, 4}, {123, 0, 4}};
  const VkSpecializationInfo specialization{2, entries, sizeof values, values};
  const Description tall{{1, 9, 5, 3}};
  GraphRequest request{.resources = {tall, tall}, .specialization = &specialization};
  request.constants[0].description.strides = {16, 12, 12, 4};
  request.constants[0].values = {1, 2, 0, NAN, 0, -1, 3, NAN, 2, 0, 1, NAN};
  EXPECT_EQ(apply(make_graph(request), numbers(135), tall), mix(numbers(135)));
}

TEST_P(Graphs, FollowResourcesThatAreLargerThanTheModuleSays) {
  const Description large{{1, 20, 25, 3}};
  const Graph graph = make_graph({.resources = {large, large}});
  const char* warning = "input 'source' (set 0, binding 0) is declared as f32[1x4x5x3]";
  EXPECT_PRED2(contains, take_messages(), warning);
  EXPECT_PRED2(contains, graph.log, warning);
  EXPECT_EQ(apply(graph, numbers(1500), large), mix(numbers(1500)));
}

TEST_P(Graphs, ComeFromAPipelineCacheThatWasSavedAndMerged) {
  constexpr auto must_hit = VK_PIPELINE_CREATE_2_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  VkPipelineCache first = make_cache();
  EXPECT_EQ(make_graph({.cache = first, .flags = must_hit}).result, VK_PIPELINE_COMPILE_REQUIRED);
  EXPECT_PRED2(contains, make_graph({.cache = first}).log, "kernels loaded: 0");
  std::string data = data_of(first);

  VkPipelineCache loaded = make_cache(data);
  VkPipelineCache merged = make_cache();
  ASSERT_VK(vkMergePipelineCaches(device, merged, 1, &loaded));
  const Graph graph = make_graph({.cache = merged, .flags = must_hit});
  ASSERT_VK(graph.result);
  EXPECT_EQ(apply(graph, numbers()), mix(numbers()));
  // By shaders, the code is in the driver's part of the cache.
  EXPECT_EQ(contains(graph.log, "kernels compiled: 0"), GetParam() == "cpu");

  const Description with_gaps{.strides = {256, 64, 12, 4}};
  EXPECT_EQ(make_graph({.resources = {with_gaps, {}}, .cache = merged, .flags = must_hit}).result,
            VK_PIPELINE_COMPILE_REQUIRED);

  size_t bytes = data.size() - 1;
  EXPECT_EQ(vkGetPipelineCacheData(device, first, &bytes, std::string(data).data()), VK_INCOMPLETE);
  data[data.size() - 60] ^= 1;
  EXPECT_EQ(make_graph({.cache = make_cache(data), .flags = must_hit}).result,
            VK_PIPELINE_COMPILE_REQUIRED);
}

TEST_P(Graphs, AreCreatedAndRecordedOnSeveralThreads) {
  constexpr int count = 4;
  VkPipelineCache cache = make_cache();
  BoundTensor targets[count];
  VkCommandBuffer recorded[count];
  std::vector<std::jthread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      const Graph graph = make_graph({.cache = cache});
      const BoundTensor source = make_tensor();
      source.write(numbers(60, i));
      targets[i] = make_tensor();
      VkDescriptorSet set = make_set(graph.layout, {source, targets[i]});
      recorded[i] = record([&](VkCommandBuffer commands) { dispatch(commands, graph, set); });
    });
  }
  threads.clear();
  for (int i = 0; i < count; ++i) {
    submit_and_wait(recorded[i]);
    EXPECT_EQ(targets[i].read(), mix(numbers(60, i)));
  }
}

TEST_P(Graphs, RefuseBadInputWithItsReason) {
  const auto expect_refused = [&](const GraphRequest& request, const char* reason) {
    const Graph graph = make_graph(request);
    EXPECT_EQ(graph.result, VK_ERROR_VALIDATION_FAILED) << reason;
    EXPECT_EQ(graph.pipeline, VK_NULL_HANDLE);
    EXPECT_PRED2(contains, graph.log, reason);
    EXPECT_PRED2(contains, take_messages(), reason);
  };
  expect_refused({.damage = [](spirv::Words& words) { words.resize(words.size() / 2); }},
                 "invalid or truncated SPIR-V");
  expect_refused({.entry_point = "main"}, "there is no entry point 'main'");
  const Constant weights = GraphRequest().constants[0];
  expect_refused({.constants = {weights}}, "graph constant 1 is missing");
  expect_refused({.constants = {weights, weights}}, "graph constant 0: it is given twice");
  expect_refused({.constants = {weights, {1, {{4}}, numbers(4)}}},
                 "graph constant 1: expected f32[3], but got f32[4]");
  expect_refused({.constants = {weights, {1, {{3}, VK_FORMAT_R32_SINT}, numbers(3)}}},
                 "graph constant 1: expected f32[3], but got i32[3]");
  expect_refused({.resources = {{}}}, "output 'target' (set 0, binding 1): no resource");
  expect_refused({.resources = {{{60}}, {}}}, "f32[60]");
  expect_refused({.resources = {{}, {{1, 4, 6, 3}}}},
                 "expected f32[1x4x5x3], but got f32[1x4x6x3]");
  const VkSpecializationMapEntry short_entry{0, 0, 2};
  const VkSpecializationInfo specialization{1, &short_entry, 2, "ab"};
  expect_refused({.specialization = &specialization}, "specialization constant 0 of type u32");
}

TEST_P(Graphs, FailTheRecordingOfAMismatchedDispatch) {
  const Graph graph = make_graph();
  const auto expect_refused = [&](VkDescriptorSet set, const char* reason) {
    record([&](VkCommandBuffer commands) { dispatch(commands, graph, set); },
           VK_ERROR_VALIDATION_FAILED);
    EXPECT_PRED2(contains, take_messages(), reason);
  };
  const BoundTensor tensor = make_tensor();
  const auto set_with = [&](const BoundTensor& target) {
    return make_set(graph.layout, {tensor, target});
  };
  expect_refused(VK_NULL_HANDLE, "no set with tensors is bound");
  expect_refused(make_set(graph.layout, {tensor}), "binding 1): its descriptor has no tensor");
  expect_refused(set_with(make_tensor({{1, 2, 5, 3}})), "but got f32[1x2x5x3]");
}

} // namespace
} // namespace sennit::test
