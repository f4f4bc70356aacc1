// Submits command buffers that were cut part by part, with their interludes in between.
#include "barriers.hpp"
#include "host_worker.hpp"

#include <variant>

namespace sennit::layer {

struct Queue {
  using Handle = VkQueue;
  static Queue& of(VkQueue handle) {
    Device& device = Device::of(handle);
    return device.queues.find_or_add(handle,
                                     [&] { return std::make_shared<Queue>(device, handle); });
  }
  VkResult fail() const noexcept { return device.fail(); }

  Device& device;
  VkQueue handle;
  /// Made for the first cut.
  std::unique_ptr<HostWorker> worker;
};

/// Vulkan allows a wait for a binary semaphore only once all that its signal depends on has been
/// submitted. The host's work counts as that when it is done.
struct BinarySemaphore {
  const HostWorker* worker = nullptr;
  uint64_t work_before_signal = 0;
};

namespace {

void wait_for_work_before(const Device& device, VkSemaphore handle) {
  const std::shared_ptr<const BinarySemaphore> semaphore = device.binary_semaphores.find(handle);
  if (semaphore && semaphore->worker != nullptr) {
    semaphore->worker->wait_for(semaphore->work_before_signal);
  }
}

VkResult create_semaphore(Device& device, const VkSemaphoreCreateInfo* info,
                          const VkAllocationCallbacks* allocator, VkSemaphore* semaphore) {
  check(device.vk.vkCreateSemaphore(device.handle, info, allocator, semaphore));
  const auto* const type = find_in<VkSemaphoreTypeCreateInfo>(info->pNext);
  if (type == nullptr || type->semaphoreType == VK_SEMAPHORE_TYPE_BINARY) {
    device.binary_semaphores.add(*semaphore, std::make_shared<BinarySemaphore>());
  }
  return VK_SUCCESS;
}

void destroy_semaphore(Device& device, VkSemaphore semaphore,
                       const VkAllocationCallbacks* allocator) {
  device.binary_semaphores.remove(semaphore);
  device.vk.vkDestroySemaphore(device.handle, semaphore, allocator);
}

/// The batch's command buffers and interludes in order, made before anything is submitted.
using Sequence = std::vector<std::variant<HostWork, VkCommandBufferSubmitInfo>>;

Sequence list_parts(const Device& device, const VkSubmitInfo2& batch) {
  Sequence sequence;
  for (const auto& commands : std::span(batch.pCommandBufferInfos, batch.commandBufferInfoCount)) {
    const auto add_own = [&](VkCommandBuffer own) {
      if (own != VK_NULL_HANDLE) {
        sequence.emplace_back(
            VkCommandBufferSubmitInfo{commands.sType, nullptr, own, commands.deviceMask});
      }
    };
    sequence.emplace_back(commands);
    for (const Cut& cut : device.command_buffers.at(commands.commandBuffer)->cuts) {
      Interlude interlude = cut.make_interlude();
      add_own(interlude.before);
      if (interlude.work) {
        sequence.emplace_back(std::move(interlude.work));
      }
      add_own(interlude.after);
      add_own(cut.part);
    }
  }
  return sequence;
}

/// The first piece has the batch's waits, and the last its signals, its chain and the fence.
void submit_in_pieces(Queue& queue, VkSubmitInfo2 batch, VkFence fence) {
  const Device& device = queue.device;
  std::vector waits(batch.pWaitSemaphoreInfos,
                    batch.pWaitSemaphoreInfos + batch.waitSemaphoreInfoCount);
  for (const VkSemaphoreSubmitInfo& wait : waits) {
    wait_for_work_before(device, wait.semaphore);
  }
  std::vector<VkCommandBufferSubmitInfo> parts;
  const auto submit = [&](VkSubmitInfo2 piece, VkFence signalled) {
    piece.waitSemaphoreInfoCount = waits.size();
    piece.pWaitSemaphoreInfos = waits.data();
    piece.commandBufferInfoCount = parts.size();
    piece.pCommandBufferInfos = parts.data();
    check(device.vk.vkQueueSubmit2(queue.handle, 1, &piece, signalled));
  };
  for (auto& next : list_parts(device, batch)) {
    if (const auto* const commands = std::get_if<VkCommandBufferSubmitInfo>(&next)) {
      parts.push_back(*commands);
      continue;
    }
    if (!queue.worker) {
      queue.worker = std::make_unique<HostWorker>(device);
    }
    const uint64_t number = queue.worker->posted() + 1;
    const VkSemaphoreSubmitInfo start = queue.worker->start_of(number);
    submit({.sType = batch.sType, .signalSemaphoreInfoCount = 1, .pSignalSemaphoreInfos = &start},
           VK_NULL_HANDLE);
    queue.worker->post(std::get<HostWork>(std::move(next)));
    waits = {queue.worker->end_of(number)};
    parts.clear();
  }
  submit(batch, fence);
  for (const auto& signal :
       std::span(batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount)) {
    if (const auto semaphore = device.binary_semaphores.find(signal.semaphore)) {
      *semaphore = {queue.worker.get(), queue.worker ? queue.worker->posted() : 0};
    }
  }
}

void translate_semaphores(const VkSemaphoreSubmitInfo*& list, uint32_t count, Copies& copies) {
  for (VkSemaphoreSubmitInfo& info : copies.replace(list, count)) {
    info.stageMask = translate_stages(info.stageMask);
  }
}

VkResult submit_2(Queue& queue, uint32_t count, const VkSubmitInfo2* batches, VkFence fence) {
  Copies copies;
  for (VkSubmitInfo2& batch : copies.replace(batches, count)) {
    Chain(batch.pNext, copies).remove<VkFrameBoundaryTensorsARM>();
    translate_semaphores(batch.pWaitSemaphoreInfos, batch.waitSemaphoreInfoCount, copies);
    translate_semaphores(batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount, copies);
  }
  if (!queue.device.may_cut || count == 0) {
    return queue.device.vk.vkQueueSubmit2(queue.handle, count, batches, fence);
  }
  for (uint32_t i = 0; i < count; ++i) {
    submit_in_pieces(queue, batches[i], i + 1 == count ? fence : VK_NULL_HANDLE);
  }
  return VK_SUCCESS;
}

/// `values` and `stages` may be shorter than `semaphores`.
const VkSemaphoreSubmitInfo* describe(std::span<const VkSemaphore> semaphores,
                                      std::span<const uint64_t> values,
                                      std::span<const VkPipelineStageFlags> stages,
                                      Copies& copies) {
  auto* const infos = copies.make<VkSemaphoreSubmitInfo>(semaphores.size());
  for (size_t i = 0; i < semaphores.size(); ++i) {
    infos[i] = {type_of<VkSemaphoreSubmitInfo>, nullptr, semaphores[i],
                i < values.size() ? values[i] : 0,
                i < stages.size() ? stages[i] : VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
  }
  return infos;
}

VkSubmitInfo2 modernize(const VkSubmitInfo& old, Copies& copies) {
  const auto* const timeline = find_in<VkTimelineSemaphoreSubmitInfo>(old.pNext);
  const auto values = timeline != nullptr ? *timeline : VkTimelineSemaphoreSubmitInfo{};
  auto* const commands = copies.make<VkCommandBufferSubmitInfo>(old.commandBufferCount);
  for (uint32_t i = 0; i < old.commandBufferCount; ++i) {
    commands[i] = {type_of<VkCommandBufferSubmitInfo>, nullptr, old.pCommandBuffers[i]};
  }
  VkSubmitInfo2 batch{
      .sType = type_of<VkSubmitInfo2>,
      .pNext = old.pNext,
      .waitSemaphoreInfoCount = old.waitSemaphoreCount,
      .pWaitSemaphoreInfos = describe({old.pWaitSemaphores, old.waitSemaphoreCount},
                                      {values.pWaitSemaphoreValues, values.waitSemaphoreValueCount},
                                      {old.pWaitDstStageMask, old.waitSemaphoreCount}, copies),
      .commandBufferInfoCount = old.commandBufferCount,
      .pCommandBufferInfos = commands,
      .signalSemaphoreInfoCount = old.signalSemaphoreCount,
      .pSignalSemaphoreInfos =
          describe({old.pSignalSemaphores, old.signalSemaphoreCount},
                   {values.pSignalSemaphoreValues, values.signalSemaphoreValueCount}, {}, copies)};
  Chain(batch.pNext, copies)
      .remove<VkTimelineSemaphoreSubmitInfo, VkDeviceGroupSubmitInfo, VkProtectedSubmitInfo>();
  return batch;
}

bool has_cuts(const Device& device, const VkSubmitInfo& batch) {
  return std::ranges::any_of(
      std::span(batch.pCommandBuffers, batch.commandBufferCount),
      [&](VkCommandBuffer commands) { return !device.command_buffers.at(commands)->cuts.empty(); });
}

VkResult submit(Queue& queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  Copies copies;
  const auto is_cut = [&](const VkSubmitInfo& batch) { return has_cuts(queue.device, batch); };
  if (!queue.device.has_host_work && std::ranges::none_of(std::span(batches, count), is_cut)) {
    for (VkSubmitInfo& batch : copies.replace(batches, count)) {
      Chain(batch.pNext, copies).remove<VkFrameBoundaryTensorsARM>();
    }
    return queue.device.vk.vkQueueSubmit(queue.handle, count, batches, fence);
  }
  std::vector<VkSubmitInfo2> modern;
  for (const VkSubmitInfo& batch : std::span(batches, count)) {
    modern.push_back(modernize(batch, copies));
  }
  return submit_2(queue, count, modern.data(), fence);
}

VkResult present(Queue& queue, const VkPresentInfoKHR* requested) {
  VkPresentInfoKHR info = *requested;
  Copies copies;
  Chain(info.pNext, copies).remove<VkFrameBoundaryTensorsARM>();
  for (VkSemaphore semaphore : std::span(info.pWaitSemaphores, info.waitSemaphoreCount)) {
    wait_for_work_before(queue.device, semaphore);
  }
  return queue.device.vk.vkQueuePresentKHR(queue.handle, &info);
}

} // namespace

Hooks queue_hooks() {
  return {SENNIT_HOOK(vkCreateSemaphore, create_semaphore),
          SENNIT_HOOK(vkDestroySemaphore, destroy_semaphore), SENNIT_HOOK(vkQueueSubmit, submit),
          SENNIT_HOOK(vkQueueSubmit2, submit_2), SENNIT_HOOK(vkQueuePresentKHR, present)};
}

} // namespace sennit::layer
