#include "runtime/vulkan/commands.hpp"

#include "base/error.hpp"

namespace sennit::vulkan {
namespace {

struct Scope {
  VkPipelineStageFlags stage;
  VkAccessFlags reads;
  VkAccessFlags writes;
};

Scope scope_of(Agent agent) {
  switch (agent) {
  case Agent::shader:
    return {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
            VK_ACCESS_SHADER_WRITE_BIT};
  case Agent::transfer:
    return {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
            VK_ACCESS_TRANSFER_WRITE_BIT};
  case Agent::host:
    break;
  }
  return {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, VK_ACCESS_HOST_WRITE_BIT};
}

} // namespace

Commands::Commands(SharedDevice device, const Recorder& record) : device_(std::move(device)) {
  constexpr std::string_view action = "record commands";
  const DeviceFunctions& vk = device_->vk;
  finished_ = device_->make(vk.vkCreateEvent, vk.vkDestroyEvent,
                            {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO}, action);
  fence_ = device_->make(vk.vkCreateFence, vk.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                         action);
  pool_ = device_->make(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                         .queueFamilyIndex = device_->queue->family},
                        action);
  const VkCommandBufferAllocateInfo allocation{.sType =
                                                   VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = pool_.get(),
                                               .commandBufferCount = 1};
  check(vk.vkAllocateCommandBuffers(device_->handle, &allocation, &buffer_), action);

  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vk.vkBeginCommandBuffer(buffer_, &begin), action);
  record(buffer_);
  vk.vkCmdSetEvent(buffer_, finished_.get(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  check(vk.vkEndCommandBuffer(buffer_), action);
}

VkResult Commands::wait(const StopWord& stop) {
  const uint64_t nanoseconds_between_looks = &stop == &never_stopped ? UINT64_MAX : 5'000'000;
  VkFence fence = fence_.get();
  for (;;) {
    const VkResult result =
        device_->vk.vkWaitForFences(device_->handle, 1, &fence, VK_TRUE, nanoseconds_between_looks);
    is_pending_ = result == VK_TIMEOUT;
    if (!is_pending_) {
      return result;
    }
    if (stop.load(std::memory_order_relaxed) != 0) {
      fail_stopped();
    }
  }
}

void Commands::settle(const StopWord& stop) {
  if (is_pending_ && wait(stop) != VK_SUCCESS) {
    device_->queue->has_failed = true;
  }
}

VkResult Commands::submit_and_wait(const StopWord& stop) {
  const DeviceFunctions& vk = device_->vk;
  Queue& queue = *device_->queue;
  VkFence fence = fence_.get();
  const VkSubmitInfo submission{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer_};

  std::unique_lock lock(queue.mutex);
  VkResult result = vk.vkQueueSubmit(queue.handle, 1, &submission, fence);
  lock.unlock();
  if (result == VK_SUCCESS) {
    result = wait(stop);
  }
  // Waiting on a lost device may report success, so only the last command proves that all ran.
  if (result == VK_SUCCESS &&
      vk.vkGetEventStatus(device_->handle, finished_.get()) != VK_EVENT_SET) {
    result = VK_ERROR_DEVICE_LOST;
  }
  if (result != VK_SUCCESS) {
    queue.has_failed = true;
    // The caller is about to free what the commands use.
    lock.lock();
    vk.vkQueueWaitIdle(queue.handle);
  }
  return result;
}

void Commands::run(const StopWord& stop) {
  constexpr std::string_view action = "run commands";
  if (device_->queue->has_failed) {
    fail_resource("the Vulkan device has failed before: compile the model again to open it afresh");
  }
  VkFence fence = fence_.get();
  check(device_->vk.vkResetFences(device_->handle, 1, &fence), action);
  check(device_->vk.vkResetEvent(device_->handle, finished_.get()), action);
  check(submit_and_wait(stop), action);
}

void run_once(const SharedDevice& device, const Recorder& record) {
  if (device->queue) {
    Commands(device, record).run(never_stopped);
  } else {
    device->lent_queue(record);
  }
}

void record_barrier(const Device& device, VkCommandBuffer commands, Agent before, Agent after) {
  const Scope source = scope_of(before);
  const Scope destination = scope_of(after);
  // The original command, since an application's device may not have synchronization2.
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = source.writes,
                                .dstAccessMask = destination.reads | destination.writes};
  device.vk.vkCmdPipelineBarrier(commands, source.stage, destination.stage, 0, 1, &barrier, 0,
                                 nullptr, 0, nullptr);
}

} // namespace sennit::vulkan
