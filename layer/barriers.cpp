// Barriers, events and timestamps that name tensors, data graphs or the layout for aliasing.
#include "barriers.hpp"

#include "command_buffer.hpp"
#include "images.hpp"
#include "tensors.hpp"

namespace sennit::layer {
namespace {

VkAccessFlags2 translate_access(VkAccessFlags2 access) {
  access = with_bit_replaced(access, VK_ACCESS_2_DATA_GRAPH_READ_BIT_ARM,
                             VK_ACCESS_2_SHADER_STORAGE_READ_BIT);
  return with_bit_replaced(access, VK_ACCESS_2_DATA_GRAPH_WRITE_BIT_ARM,
                           VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT);
}

/// Gives `result` the translated stages and accesses of any kind of barrier.
template <typename Result, typename Barrier>
Result with_scopes_of(const Barrier& barrier, Result result = {type_of<Result>}) {
  result.srcStageMask = translate_stages(barrier.srcStageMask);
  result.srcAccessMask = translate_access(barrier.srcAccessMask);
  result.dstStageMask = translate_stages(barrier.dstStageMask);
  result.dstAccessMask = translate_access(barrier.dstAccessMask);
  return result;
}

/// Applications chain them on their own, or as a list.
std::vector<VkTensorMemoryBarrierARM> find_tensor_barriers(const void* chain) {
  std::vector<VkTensorMemoryBarrierARM> barriers;
  if (const auto* list = find_in<VkTensorDependencyInfoARM>(chain)) {
    barriers.assign(list->pTensorMemoryBarriers,
                    list->pTensorMemoryBarriers + list->tensorMemoryBarrierCount);
  }
  while (const auto* barrier = find_in<VkTensorMemoryBarrierARM>(chain)) {
    chain = barriers.emplace_back(*barrier).pNext;
  }
  return barriers;
}

VkBufferMemoryBarrier2 transfer_ownership(const Device& device,
                                          const VkTensorMemoryBarrierARM& barrier) {
  auto result = with_scopes_of<VkBufferMemoryBarrier2>(barrier);
  result.srcQueueFamilyIndex = barrier.srcQueueFamilyIndex;
  result.dstQueueFamilyIndex = barrier.dstQueueFamilyIndex;
  result.buffer = device.tensors.at(barrier.tensor)->buffer.handle();
  result.size = VK_WHOLE_SIZE;
  return result;
}

/// A tensor may alias anything, so what concerns one becomes a barrier on all memory.
VkDependencyInfo translate(const Device& device, VkDependencyInfo info, Copies& copies) {
  std::vector<VkMemoryBarrier2> memory;
  for (const auto& barrier : std::span(info.pMemoryBarriers, info.memoryBarrierCount)) {
    memory.push_back(with_scopes_of(barrier, barrier));
  }
  std::vector<VkBufferMemoryBarrier2> buffers;
  for (const auto& barrier : std::span(info.pBufferMemoryBarriers, info.bufferMemoryBarrierCount)) {
    buffers.push_back(with_scopes_of(barrier, barrier));
  }
  for (auto& barrier : copies.replace(info.pImageMemoryBarriers, info.imageMemoryBarrierCount)) {
    // With unified image layouts, an image may alias a tensor in the general layout too.
    if (device.linear_images.find(barrier.image)) {
      memory.push_back(with_scopes_of<VkMemoryBarrier2>(barrier));
    }
    barrier = with_scopes_of(barrier, barrier);
    translate_layout(barrier.oldLayout);
    translate_layout(barrier.newLayout);
  }
  for (const VkTensorMemoryBarrierARM& barrier : find_tensor_barriers(info.pNext)) {
    if (barrier.srcQueueFamilyIndex == barrier.dstQueueFamilyIndex) {
      memory.push_back(with_scopes_of<VkMemoryBarrier2>(barrier));
    } else {
      buffers.push_back(transfer_ownership(device, barrier));
    }
  }
  Chain(info.pNext, copies).remove<VkTensorDependencyInfoARM, VkTensorMemoryBarrierARM>();
  info.memoryBarrierCount = memory.size();
  info.pMemoryBarriers = copies.keep(memory.data(), memory.size());
  info.bufferMemoryBarrierCount = buffers.size();
  info.pBufferMemoryBarriers = copies.keep(buffers.data(), buffers.size());
  return info;
}

void pipeline_barrier_2(CommandBuffer& commands, const VkDependencyInfo* requested) {
  Copies copies;
  const VkDependencyInfo info = translate(commands.device, *requested, copies);
  commands.vk.vkCmdPipelineBarrier2(commands.part, &info);
}

void set_event_2(CommandBuffer& commands, VkEvent event, const VkDependencyInfo* requested) {
  Copies copies;
  const VkDependencyInfo info = translate(commands.device, *requested, copies);
  commands.vk.vkCmdSetEvent2(commands.part, event, &info);
}

void wait_events_2(CommandBuffer& commands, uint32_t count, const VkEvent* events,
                   const VkDependencyInfo* infos) {
  Copies copies;
  for (VkDependencyInfo& info : copies.replace(infos, count)) {
    info = translate(commands.device, info, copies);
  }
  commands.vk.vkCmdWaitEvents2(commands.part, count, events, infos);
}

void reset_event_2(CommandBuffer& commands, VkEvent event, VkPipelineStageFlags2 stages) {
  commands.vk.vkCmdResetEvent2(commands.part, event, translate_stages(stages));
}

void write_timestamp_2(CommandBuffer& commands, VkPipelineStageFlags2 stage, VkQueryPool pool,
                       uint32_t query) {
  commands.vk.vkCmdWriteTimestamp2(commands.part, translate_stages(stage), pool, query);
}

// The older commands cannot name graphs or tensors, but they can name the layout.

const VkImageMemoryBarrier* translate_layouts(const VkImageMemoryBarrier* barriers, uint32_t count,
                                              Copies& copies) {
  for (VkImageMemoryBarrier& barrier : copies.replace(barriers, count)) {
    translate_layout(barrier.oldLayout);
    translate_layout(barrier.newLayout);
  }
  return barriers;
}

void pipeline_barrier(CommandBuffer& commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                      VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier* memory,
                      uint32_t buffer_count, const VkBufferMemoryBarrier* buffers,
                      uint32_t image_count, const VkImageMemoryBarrier* images) {
  Copies copies;
  commands.vk.vkCmdPipelineBarrier(commands.part, from, to, flags, memory_count, memory,
                                   buffer_count, buffers, image_count,
                                   translate_layouts(images, image_count, copies));
}

void wait_events(CommandBuffer& commands, uint32_t count, const VkEvent* events,
                 VkPipelineStageFlags from, VkPipelineStageFlags to, uint32_t memory_count,
                 const VkMemoryBarrier* memory, uint32_t buffer_count,
                 const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                 const VkImageMemoryBarrier* images) {
  Copies copies;
  commands.vk.vkCmdWaitEvents(commands.part, count, events, from, to, memory_count, memory,
                              buffer_count, buffers, image_count,
                              translate_layouts(images, image_count, copies));
}

} // namespace

Hooks barrier_hooks() {
  return {SENNIT_HOOK(vkCmdPipelineBarrier2, pipeline_barrier_2),
          SENNIT_HOOK(vkCmdSetEvent2, set_event_2),
          SENNIT_HOOK(vkCmdWaitEvents2, wait_events_2),
          SENNIT_HOOK(vkCmdResetEvent2, reset_event_2),
          SENNIT_HOOK(vkCmdWriteTimestamp2, write_timestamp_2),
          SENNIT_HOOK(vkCmdPipelineBarrier, pipeline_barrier),
          SENNIT_HOOK(vkCmdWaitEvents, wait_events)};
}

} // namespace sennit::layer
