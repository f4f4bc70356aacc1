// Command buffers that are recorded once and run on the device's queue.
#pragma once

#include "base/stop.hpp"
#include "runtime/vulkan/device.hpp"

namespace sennit::vulkan {

/// For one thread at a time, on a device of Sennit's own.
class Commands {
public:
  Commands(SharedDevice device, const Recorder& record);

  /// Returns when all of them have been carried out, and throws a resource error otherwise. Vulkan
  /// cannot take work back, so if `stop` ends the wait, they stay pending.
  void run(const StopWord& stop);
  /// Whether the device may still be using them, and all that they refer to.
  bool is_pending() const { return is_pending_; }
  /// Returns once they are not pending, unless `stop` makes it throw.
  void settle(const StopWord& stop);

private:
  VkResult wait(const StopWord& stop);
  VkResult submit_and_wait(const StopWord& stop);

  SharedDevice device_;
  Owned<VkEvent> finished_;
  Owned<VkFence> fence_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  bool is_pending_ = false;
};

/// On the device's own queue, or the one that the application lends. Nothing stops the wait.
void run_once(const SharedDevice& device, const Recorder& record);

/// Who touches memory on one side of a barrier.
enum class Agent : std::uint8_t { shader, transfer, host };

/// Whatever `after` does next waits for all that `before` has done, and sees its writes.
void record_barrier(const Device& device, VkCommandBuffer commands, Agent before, Agent after);

} // namespace sennit::vulkan
