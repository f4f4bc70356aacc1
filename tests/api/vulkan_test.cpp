// <sennit/vulkan.hpp>, as an application uses it. The CPU back end gives the expected values.
#include "api/application.hpp"
#include "api/models.hpp"
#include "base/failure.hpp"
#include "support/run.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace sennit::test {
namespace {

const Shape image_shape{1, 3, 12, 12};

/// From an image to another of its shape, with constants and an arena.
Model filter() {
  return model_from(convolution("x", "a", 3, 8, 3) + layer("Relu", {"a"}, "b") +
                    convolution("b", "y", 8, 3, 1));
}

Tensor filtered(const Tensor& input) {
  static const CompiledModel on_cpu = compile(filter());
  return on_cpu.run({input})[0];
}

/// Sennit's objects are locals of the tests, so they go before the device does.
class OwnDevice : public testing::Test {
protected:
  testing::AssertionResult holds(const VulkanRange& range, const Tensor& expected) const {
    return agree({application.view(range, expected.type())}, {expected}, network_tolerance);
  }

  void run(const VulkanExecution& execution) {
    application.submit(application.record([&](auto commands) { execution.record(commands); }));
  }

  void expect_filters(const Plan& plan) {
    const VulkanExecution execution(plan, {input}, {output});
    run(execution);
    EXPECT_TRUE(holds(output, filtered(picture)));
  }

  Application application;
  Tensor picture = image(1, 12, 12);
  VulkanRange input = application.place(picture);
  VulkanRange output = application.reserve(picture.bytes());
};

TEST_F(OwnDevice, RunsBetweenTheApplicationsCommandsInItsMemory) {
  const Plan plan = VulkanDevice(application.info()).compile(network()).prepare({image_shape});
  const VulkanRange copied = application.reserve(input.bytes);
  const VulkanRange features = application.reserve(plan.outputs()[0].bytes());
  const VulkanRange scores = application.reserve(plan.outputs()[1].bytes());
  const VulkanRange kept = application.reserve(scores.bytes);
  const VulkanRange arena = application.reserve(VulkanExecution::arena_bytes(plan));
  const VulkanExecution execution(plan, {copied}, {features, scores}, arena);

  VkCommandBuffer frame = application.record([&](VkCommandBuffer commands) {
    const auto copy = [&](const VulkanRange& from, const VulkanRange& to) {
      const VkBufferCopy region{from.offset, to.offset, from.bytes};
      vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
    };
    copy(input, copied);
    record_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    execution.record(commands);
    record_barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
    copy(scores, kept);
  });
  const CompiledModel on_cpu = compile(network());
  for (const uint32_t seed : {1, 2}) {
    const Tensor next = image(1, 12, 12, seed);
    std::copy_n(next.data(), next.bytes(), application.view(input, next.type()).data());
    application.submit(frame);
    const Tensors expected = on_cpu.run({next});
    EXPECT_TRUE(holds(features, expected[0]));
    EXPECT_TRUE(holds(kept, expected[1]));
  }
  EXPECT_TRUE(application.has_untouched_gaps());
}

TEST_F(OwnDevice, RunsFollowEachOtherInOneArenaAndInSecondaryBuffers) {
  const Plan plan = VulkanDevice(application.info()).compile(filter()).prepare({image_shape});
  const VulkanRange between = application.reserve(input.bytes);
  const VulkanRange arena = application.reserve(VulkanExecution::arena_bytes(plan));
  const VulkanExecution first(plan, {input}, {between}, arena);
  const VulkanExecution second(plan, {between}, {output}, arena);
  VkCommandBuffer inner = application.record([&](auto commands) { second.record(commands); },
                                             VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  application.submit(application.record([&](VkCommandBuffer commands) {
    first.record(commands);
    vkCmdExecuteCommands(commands, 1, &inner);
  }));
  EXPECT_TRUE(holds(output, filtered(filtered(picture))));
}

TEST_F(OwnDevice, RunsTheManualsExample) {
  const Tensor large = image(1, 224, 224);
  const VulkanRange result = application.reserve(large.bytes());
  const VkDeviceSize output_offset = result.offset;
  const VkDeviceSize output_bytes = result.bytes;
  const auto [buffer, input_offset, input_bytes] = application.place(large);
  const VkDeviceSize arena_offset = application.reserve(size_t{2} << 20).offset;
  VkInstance instance = application.info().instance;
  VkPhysicalDevice physical_device = application.info().physical_device;
  VkDevice device = application.info().device;
  const VkDeviceCreateInfo& device_create_info = *application.info().create_info;
  VkPipelineCache pipeline_cache = VK_NULL_HANDLE;
  const Model model = filter();
  const CompileOptions options;

  std::optional<VulkanExecution> recorded;
  application.submit(application.record([&](VkCommandBuffer command_buffer) {
#include "manual/own_device.inc"
    recorded = execution;
  }));
  EXPECT_TRUE(holds(result, filtered(large)));
}

TEST_F(OwnDevice, TellsAfterARunWhetherItsIndicesWereInRange) {
  const Plan plan =
      VulkanDevice(application.info()).compile(model_from(look_up("x", "y"))).prepare({{2}});
  const VulkanExecution execution(plan, {input}, {output});
  EXPECT_NO_THROW(execution.check_inputs());
  const std::span places = application.view(input, {f32, {2}}).values<float>();
  places[1] = 5;
  run(execution);
  EXPECT_FAILURE(invalid, "expected indices from -5 to 4, but got 5", execution.check_inputs());
  places[1] = 4;
  run(execution);
  EXPECT_NO_THROW(execution.check_inputs());
}

TEST(OwnDeviceWithInt64, RecordsNoRandomNumbers) {
  const VkPhysicalDeviceFeatures2 features{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, nullptr, {.shaderInt64 = VK_TRUE}};
  Application application(&features);
  const VulkanRange input = application.reserve(8);
  const VulkanRange output = application.reserve(8);
  const CompiledModel compiled =
      VulkanDevice(application.info())
          .compile(model_from(layer("RandomUniformLike", {"x"}, "y")), {.seed = 1});
  EXPECT_FAILURE(invalid, "random numbers",
                 VulkanExecution(compiled.prepare({{2}}), {input}, {output}));
}

TEST_F(OwnDevice, AnotherShapeUploadsNoConstantAgain) {
  const CompiledModel compiled = VulkanDevice(application.info()).compile(filter());
  compiled.prepare({{2, 3, 16, 20}});
  const int64_t uploaded = compiled.statistics().constants_packed;
  EXPECT_GT(uploaded, 0);
  expect_filters(compiled.prepare({image_shape}));
  EXPECT_EQ(compiled.statistics().constants_packed, uploaded);
}

PFN_vkVoidFunction find_as_discrete_gpu(VkInstance instance, const char* name) {
  if (std::string_view(name) != "vkGetPhysicalDeviceProperties2") {
    return vkGetInstanceProcAddr(instance, name);
  }
  return reinterpret_cast<PFN_vkVoidFunction>(
      +[](VkPhysicalDevice device, VkPhysicalDeviceProperties2* chain) {
        vkGetPhysicalDeviceProperties2(device, chain);
        chain->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
      });
}

TEST_F(OwnDevice, ADiscreteGpuGetsItsConstantsWithOrWithoutALentQueue) {
  VulkanDeviceInfo info = application.info();
  info.get_instance_proc_addr = find_as_discrete_gpu;
  expect_filters(VulkanDevice(info).compile(filter()).prepare({image_shape}));

  int uploads = 0;
  info.run_commands = [&](const std::function<void(VkCommandBuffer)>& record) {
    ++uploads;
    application.submit(application.record(record));
  };
  output = application.reserve(output.bytes);
  expect_filters(VulkanDevice(info).compile(filter()).prepare({image_shape}));
  EXPECT_EQ(uploads, 1);
}

std::vector<VkPipelineCache> caches_used;

VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos,
                          const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  caches_used.push_back(cache);
  return vkCreateComputePipelines(device, cache, count, infos, allocator, pipelines);
}

TEST_F(OwnDevice, UsesTheApplicationsPipelineCacheOnlyToPrepare) {
  VulkanDeviceInfo info = application.info();
  info.get_device_proc_addr = [](VkDevice device, const char* name) {
    return std::string_view(name) == "vkCreateComputePipelines"
               ? reinterpret_cast<PFN_vkVoidFunction>(create_pipelines)
               : vkGetDeviceProcAddr(device, name);
  };
  const VkPipelineCacheCreateInfo cache_info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  VkPipelineCache cache = VK_NULL_HANDLE;
  ASSERT_EQ(vkCreatePipelineCache(info.device, &cache_info, nullptr, &cache), VK_SUCCESS);
  const Plan plan =
      VulkanDevice(info).compile(filter(), {.threads = 1}, cache).prepare({image_shape});
  vkDestroyPipelineCache(info.device, cache, nullptr);
  expect_filters(plan);
  EXPECT_EQ(std::exchange(caches_used, {}), std::vector(2, cache));
}

TEST_F(OwnDevice, RefusesRangesThatDoNotFit) {
  const Plan plan = VulkanDevice(application.info()).compile(filter()).prepare({image_shape});
  const auto bind = [&](const VulkanRange& to, std::optional<VulkanRange> arena = {}) {
    return VulkanExecution(plan, {input}, {to}, arena);
  };
  EXPECT_FAILURE(invalid, "expected 1 outputs, but got 0", VulkanExecution(plan, {input}, {}));
  EXPECT_FAILURE(invalid, "output 'y' has no buffer", bind({}));
  EXPECT_FAILURE(invalid, "is no multiple of", bind({output.buffer, output.offset + 2, 4000}));
  EXPECT_FAILURE(invalid, "expected 1728 bytes, but got 4",
                 bind({output.buffer, output.offset, 4}));
  EXPECT_FAILURE(invalid, "output 'y' shares memory with input 'x'", bind(input));
  EXPECT_FAILURE(invalid, "the arena: expected", bind(output, application.reserve(4)));
  EXPECT_FAILURE(invalid, "the arena shares memory with output 'y'",
                 bind(output, VulkanRange{output.buffer, output.offset, VK_WHOLE_SIZE}));
}

TEST_F(OwnDevice, PlansKeepToTheirKindOfExecution) {
  EXPECT_FAILURE(invalid, "needs an instance", VulkanDevice(VulkanDeviceInfo{}));
  EXPECT_FAILURE(invalid, "through a VulkanExecution",
                 VulkanDevice(application.info()).compile(filter()).run({picture}));
  for (const std::string device : {"cpu", "vulkan"}) {
    const Plan plan = compile(filter(), {.device = device}).prepare({image_shape});
    EXPECT_FAILURE(invalid, "not compiled through a VulkanDevice",
                   VulkanExecution(plan, {input}, {output}));
  }
}

bool computes_in_f16(const void* features) {
  const Application application(features);
  const VulkanDevice device(application.info());
  const CompiledModel compiled = device.compile(filter(), {.precision = Precision::f16});
  compiled.prepare({image_shape});
  return compiled.notices().empty();
}

TEST(OwnFeatures, AreFoundInEitherKindOfStructure) {
  VkPhysicalDevice16BitStorageFeatures storage{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
      .storageBuffer16BitAccess = VK_TRUE};
  const VkPhysicalDeviceShaderFloat16Int8Features arithmetic{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &storage, VK_TRUE};
  VkPhysicalDeviceVulkan11Features v11{.sType =
                                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                       .storageBuffer16BitAccess = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features v12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = &v11,
      .shaderFloat16 = VK_TRUE};
  EXPECT_FALSE(computes_in_f16(&storage));
  EXPECT_TRUE(computes_in_f16(&arithmetic));
  EXPECT_TRUE(computes_in_f16(&v12));
}

} // namespace
} // namespace sennit::test
