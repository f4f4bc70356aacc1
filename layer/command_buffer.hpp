// A command buffer while the application records it.
//
// On the CPU way a graph's dispatch cuts it: later commands go to a new command buffer of the
// layer's, and the queue runs the graph between the two. So does a dispatch whose descriptors may
// be updated until submission. Any dispatch loses what the application had bound, so the commands
// that set state are logged, and recorded again after it.
#pragma once

#include "device.hpp"

#include <functional>

namespace sennit::layer {

/// The commands that led to the present state, in order.
class StateLog {
public:
  using Command = std::function<void(VkCommandBuffer)>;
  /// Says which state a command sets: of commands with equal keys, only the last one matters.
  using Key = std::tuple<std::string_view, uint32_t, uint32_t, uint32_t>;

  void add(Command command, const std::optional<Key>& key);
  void replay(VkCommandBuffer commands) const;

private:
  uint64_t count_ = 0;
  std::map<uint64_t, Command> commands_;
  std::map<Key, uint64_t> latest_;
};

using HostWork = std::function<void()>;

/// What the queue does between two parts, in order. Each may be absent.
struct Interlude {
  /// A primary command buffer, as is `after`.
  VkCommandBuffer before = VK_NULL_HANDLE;
  HostWork work;
  VkCommandBuffer after = VK_NULL_HANDLE;
};

/// Is called for each submission.
using InterludeMaker = std::function<Interlude()>;

struct Cut {
  InterludeMaker make_interlude;
  /// What follows the interlude.
  VkCommandBuffer part;
};

using GraphSets = std::map<uint32_t, std::shared_ptr<DescriptorSet>>;

struct LayoutChange {
  VkImage image = VK_NULL_HANDLE;
  VkImageSubresourceRange range{};
  VkImageLayout from = VK_IMAGE_LAYOUT_GENERAL;
  VkImageLayout to = VK_IMAGE_LAYOUT_GENERAL;
};

/// Makes the writes of some stages visible to others.
void record_barrier(const DeviceCommands& vk, VkCommandBuffer commands, VkPipelineStageFlags2 from,
                    VkPipelineStageFlags2 to, const LayoutChange& change = {});
/// Allocates a command buffer of the layer's own.
VkCommandBuffer allocate_commands(const Device& device, VkCommandPool pool,
                                  VkCommandBufferLevel level);

/// All that starts afresh when recording begins.
struct Recording {
  VkCommandBufferUsageFlags flags = 0;
  VkCommandBufferInheritanceInfo inheritance{type_of<VkCommandBufferInheritanceInfo>};
  /// What `vkEndCommandBuffer` returns.
  VkResult result = VK_SUCCESS;
  std::vector<Cut> cuts;
  /// Queries and conditional rendering, which a cut would tear apart.
  int open_scopes = 0;

  StateLog state;
  /// Whether descriptors were pushed that the log cannot hold.
  bool has_unlogged_push = false;
  /// At the bind point of data graphs.
  std::shared_ptr<const GraphPipeline> graph;
  GraphSets graph_sets;
  /// What the recorded commands need.
  std::vector<std::shared_ptr<const void>> retained;
};

struct CommandBuffer : Recording {
  using Handle = VkCommandBuffer;
  static CommandBuffer& of(VkCommandBuffer handle);
  /// Commands return nothing, so the failure is kept for the end of the recording.
  VkResult fail() noexcept { return result = device.fail(); }

  CommandBuffer(Device& owner, VkCommandBuffer commands, const VkCommandBufferAllocateInfo& info)
      : device(owner), vk(owner.vk), handle(commands), part(commands), pool(info.commandPool),
        level(info.level) {}

  /// Records a command, and logs it.
  void set_state(StateLog::Command command, const std::optional<StateLog::Key>& key = {});
  void restore_state();
  /// Puts an interlude after the commands so far, and before those to come.
  void cut(InterludeMaker make_interlude);

  Device& device;
  const DeviceCommands& vk;
  VkCommandBuffer handle;
  /// Where commands go now.
  VkCommandBuffer part;
  VkCommandPool pool;
  VkCommandBufferLevel level;
};

} // namespace sennit::layer
