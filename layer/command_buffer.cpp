#include "command_buffer.hpp"

namespace sennit::layer {
namespace {

VkResult create_pool(Device& device, const VkCommandPoolCreateInfo* requested,
                     const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  VkCommandPoolCreateInfo info = *requested;
  Copies copies;
  Chain(info.pNext, copies).remove<VkDataGraphProcessingEngineCreateInfoARM>();
  check(device.vk.vkCreateCommandPool(device.handle, &info, allocator, pool));
  device.command_pools.add(*pool, std::make_shared<const uint32_t>(info.queueFamilyIndex));
  return VK_SUCCESS;
}

void destroy_pool(Device& device, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
  device.command_buffers.remove_if([&](const CommandBuffer& it) { return it.pool == pool; });
  device.command_pools.remove(pool);
  device.vk.vkDestroyCommandPool(device.handle, pool, allocator);
}

VkResult allocate(Device& device, const VkCommandBufferAllocateInfo* info,
                  VkCommandBuffer* handles) {
  check(device.vk.vkAllocateCommandBuffers(device.handle, info, handles));
  for (VkCommandBuffer handle : std::span(handles, info->commandBufferCount)) {
    device.command_buffers.add(handle, std::make_shared<CommandBuffer>(device, handle, *info));
  }
  return VK_SUCCESS;
}

/// The parts are from the application's pool, which it has locked whenever this is called.
void free_parts(const CommandBuffer& commands) {
  for (const Cut& cut : commands.cuts) {
    commands.vk.vkFreeCommandBuffers(commands.device.handle, commands.pool, 1, &cut.part);
  }
}

void free_all(Device& device, VkCommandPool pool, uint32_t count, const VkCommandBuffer* handles) {
  for (VkCommandBuffer handle : std::span(handles, count)) {
    if (const std::shared_ptr<CommandBuffer> commands = device.command_buffers.remove(handle)) {
      free_parts(*commands);
    }
  }
  device.vk.vkFreeCommandBuffers(device.handle, pool, count, handles);
}

VkResult begin(CommandBuffer& commands, const VkCommandBufferBeginInfo* info) {
  free_parts(commands);
  static_cast<Recording&>(commands) = {.flags = info->flags};
  commands.part = commands.handle;
  if (commands.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY) {
    // A graph is dispatched outside render passes, so the parts inherit only queries.
    commands.inheritance.occlusionQueryEnable = info->pInheritanceInfo->occlusionQueryEnable;
    commands.inheritance.queryFlags = info->pInheritanceInfo->queryFlags;
    commands.inheritance.pipelineStatistics = info->pInheritanceInfo->pipelineStatistics;
  }
  return commands.vk.vkBeginCommandBuffer(commands.handle, info);
}

VkResult end(CommandBuffer& commands) {
  commands.state = {};
  const VkResult result = commands.vk.vkEndCommandBuffer(commands.part);
  return commands.result != VK_SUCCESS ? commands.result : result;
}

void execute_secondaries(CommandBuffer& commands, uint32_t count, const VkCommandBuffer* handles) {
  // Vulkan leaves the state undefined after this command.
  commands.state = {};
  commands.has_unlogged_push = false;
  std::vector<VkCommandBuffer> run;
  for (VkCommandBuffer handle : std::span(handles, count)) {
    run.push_back(handle);
    for (const Cut& cut : CommandBuffer::of(handle).cuts) {
      commands.vk.vkCmdExecuteCommands(commands.part, run.size(), run.data());
      commands.cut(cut.make_interlude);
      run = {cut.part};
    }
  }
  commands.vk.vkCmdExecuteCommands(commands.part, run.size(), run.data());
}

} // namespace

void StateLog::add(Command command, const std::optional<Key>& key) {
  commands_.emplace_hint(commands_.end(), ++count_, std::move(command));
  if (key) {
    commands_.erase(std::exchange(latest_[*key], count_));
  }
}

void StateLog::replay(VkCommandBuffer commands) const {
  for (const auto& [order, command] : commands_) {
    command(commands);
  }
}

CommandBuffer& CommandBuffer::of(VkCommandBuffer handle) {
  return *Device::of(handle).command_buffers.at(handle);
}

void CommandBuffer::set_state(StateLog::Command command, const std::optional<StateLog::Key>& key) {
  command(part);
  state.add(std::move(command), key);
}

void CommandBuffer::restore_state() {
  if (has_unlogged_push) {
    fail_unsupported("a data graph cannot be dispatched after descriptors of an extension's type ",
                     "were pushed, since the layer cannot push them again");
  }
  state.replay(part);
}

void CommandBuffer::cut(InterludeMaker make_interlude) {
  if (open_scopes != 0) {
    fail_unsupported(
        "a data graph that is dispatched within a query or conditional rendering ",
        "needs SENNIT_LAYER_DEVICE=vulkan, no trace, and descriptors that are not updated after ",
        "binding");
  }
  VkCommandBuffer next = allocate_commands(device, pool, level);
  cuts.push_back({std::move(make_interlude), next});
  const VkCommandBufferBeginInfo info{type_of<VkCommandBufferBeginInfo>, nullptr, flags,
                                      &inheritance};
  check(vk.vkBeginCommandBuffer(next, &info));
  if (device.way == Way::cpu) {
    record_barrier(vk, part, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_2_HOST_BIT);
    record_barrier(vk, next, VK_PIPELINE_STAGE_2_HOST_BIT, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT);
  }
  check(vk.vkEndCommandBuffer(std::exchange(part, next)));
  restore_state();
}

VkCommandBuffer allocate_commands(const Device& device, VkCommandPool pool,
                                  VkCommandBufferLevel level) {
  const VkCommandBufferAllocateInfo allocation{type_of<VkCommandBufferAllocateInfo>, nullptr, pool,
                                               level, 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(device.vk.vkAllocateCommandBuffers(device.handle, &allocation, &commands));
  check(device.set_loader_data(device.handle, commands));
  return commands;
}

void record_barrier(const DeviceCommands& vk, VkCommandBuffer commands, VkPipelineStageFlags2 from,
                    VkPipelineStageFlags2 to, const LayoutChange& change) {
  const VkMemoryBarrier2 all{.sType = type_of<VkMemoryBarrier2>,
                             .srcStageMask = from,
                             .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
                             .dstStageMask = to,
                             .dstAccessMask =
                                 VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT};
  const VkImageMemoryBarrier2 image{type_of<VkImageMemoryBarrier2>,
                                    nullptr,
                                    from & ~VK_PIPELINE_STAGE_2_HOST_BIT,
                                    all.srcAccessMask,
                                    to & ~VK_PIPELINE_STAGE_2_HOST_BIT,
                                    all.dstAccessMask,
                                    change.from,
                                    change.to,
                                    VK_QUEUE_FAMILY_IGNORED,
                                    VK_QUEUE_FAMILY_IGNORED,
                                    change.image,
                                    change.range};
  const VkDependencyInfo info{.sType = type_of<VkDependencyInfo>,
                              .memoryBarrierCount = 1,
                              .pMemoryBarriers = &all,
                              .imageMemoryBarrierCount = change.from != change.to ? 1U : 0U,
                              .pImageMemoryBarriers = &image};
  vk.vkCmdPipelineBarrier2(commands, &info);
}

Hooks command_buffer_hooks() {
  return {SENNIT_HOOK(vkCreateCommandPool, create_pool),
          SENNIT_HOOK(vkDestroyCommandPool, destroy_pool),
          SENNIT_HOOK(vkAllocateCommandBuffers, allocate),
          SENNIT_HOOK(vkFreeCommandBuffers, free_all),
          SENNIT_HOOK(vkBeginCommandBuffer, begin),
          SENNIT_HOOK(vkEndCommandBuffer, end),
          SENNIT_HOOK(vkCmdExecuteCommands, execute_secondaries)};
}

} // namespace sennit::layer
