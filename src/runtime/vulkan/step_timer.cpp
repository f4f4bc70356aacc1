#include "runtime/vulkan/step_timer.hpp"

#include "base/error.hpp"
#include "runtime/vulkan/commands.hpp"

namespace sennit::vulkan {
namespace {

constexpr std::string_view action = "time the steps";

} // namespace

StepTimer::StepTimer(const Program& program, uint32_t timestamp_bits)
    : program_(program), timestamp_bits_(timestamp_bits), count_(program.dispatches.size() + 1),
      ticks_(program.device, count_ * sizeof(uint64_t), Memory::host, "timestamps") {
  if (timestamp_bits == 0) {
    fail_resource("cannot ", action, ": the Vulkan device has no timestamps");
  }
  const Device& device = *program.device;
  timestamps_ = device.make(device.vk.vkCreateQueryPool, device.vk.vkDestroyQueryPool,
                            {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                             .queryType = VK_QUERY_TYPE_TIMESTAMP,
                             .queryCount = count_},
                            action);
}

void StepTimer::record(VkCommandBuffer commands, const BoundProgram& bound) const {
  const Device& device = *program_.device;
  record_barrier(device, commands, Agent::transfer, Agent::transfer);
  device.vk.vkCmdResetQueryPool(commands, timestamps_.get(), 0, count_);
  for (uint32_t query = 0; query < count_; ++query) {
    if (query > 0) {
      bound.record_dispatch(commands, query - 1);
      record_barrier(device, commands, Agent::shader, Agent::shader);
    }
    device.vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(),
                                  query);
  }
  // lavapipe's vkGetQueryPoolResults waits for the whole device, which may be waiting for the
  // reader.
  device.vk.vkCmdCopyQueryPoolResults(commands, timestamps_.get(), 0, count_, ticks_.at(0).buffer,
                                      0, sizeof(uint64_t),
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  record_barrier(device, commands, Agent::transfer, Agent::host);
}

std::vector<double> StepTimer::read() const {
  const Device& device = *program_.device;
  ticks_.fetch_device_writes();
  const std::span ticks(reinterpret_cast<const uint64_t*>(ticks_.data()), count_);
  std::vector<double> milliseconds;
  for (size_t i = 1; i < ticks.size(); ++i) {
    // A counter of few bits wraps around.
    const uint64_t elapsed = (ticks[i] - ticks[i - 1]) & (UINT64_MAX >> (64 - timestamp_bits_));
    milliseconds.push_back(static_cast<double>(elapsed) * device.hardware.nanoseconds_per_tick /
                           1e6);
  }
  return milliseconds;
}

std::vector<StepTime> sum_by_step(const Program& program, std::span<const double> durations,
                                  size_t steps) {
  std::vector<StepTime> times(steps);
  for (size_t i = 0; i < durations.size(); ++i) {
    times[program.dispatches[i].step].duration_ms += durations[i];
  }
  for (size_t i = 1; i < times.size(); ++i) {
    times[i].start_ms = times[i - 1].start_ms + times[i - 1].duration_ms;
  }
  return times;
}

} // namespace sennit::vulkan
