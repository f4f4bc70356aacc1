// What crosses the bus of a discrete GPU while a program goes from stage to stage.
#include "evaluate/evaluate.hpp"
#include "runtime/interpreter.hpp"
#include "runtime/vulkan/device.hpp"
#include "support/vulkan.hpp"

#include <utility>

namespace sennit::test {
namespace {

PFN_vkCmdCopyBuffer real_copy = nullptr;
size_t copied_bytes = 0;

void count_copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                const VkBufferCopy* regions) {
  copied_bytes += regions->size;
  real_copy(commands, from, to, count, regions);
}

TEST(Stages, LeaveTheStateOfALoopOnTheDevice) {
  constexpr int64_t rounds = 20;
  const VulkanSetup discrete{.staged = true};
  Net net;
  const NodeId round = net.input({i64, {}});
  const NodeId state = net.floats({8192});
  const Graph body = net.finish({net.plus(net.leaky(state), net.convert(round, f32))});

  const auto callee = std::make_shared<runtime::Program>(vulkan_compiler(discrete).compile(body));
  runtime::Program program{.slots = 3, .inputs = {0, 1}, .outputs = {2}};
  program.instructions.push_back({runtime::Loop{{.program = callee}, 1}, {0, 1}, {2}});
  program.open_axes.resize(program.slots);

  const Tensors inputs = inputs_for(body);
  Tensor expected = inputs[1];
  for (int64_t& number = inputs[0].values<int64_t>()[0] = 0; number < rounds; ++number) {
    expected = graph::evaluate(body, {inputs[0], expected})[0];
  }

  vulkan::DeviceFunctions& vk = const_cast<vulkan::Device&>(*vulkan_device(discrete)).vk;
  real_copy = std::exchange(vk.vkCmdCopyBuffer, count_copy);
  runtime::Workspace workspace;
  const Tensors outputs =
      interpret({std::make_shared<runtime::Program>(program)}, {inputs}, workspace, nullptr);
  vk.vkCmdCopyBuffer = real_copy;
  EXPECT_TRUE(agree(outputs, {expected}));
  // The first recording, which no run uses, has a copy in and one out too.
  EXPECT_LT(copied_bytes, 5 * expected.bytes());
}

} // namespace
} // namespace sennit::test
