#include "host_worker.hpp"

namespace sennit::layer {
namespace {

VkSemaphoreSubmitInfo point(VkSemaphore semaphore, uint64_t value) {
  return {type_of<VkSemaphoreSubmitInfo>, nullptr, semaphore, value,
          VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
}

} // namespace

HostWorker::HostWorker(const Device& device)
    : device_(device), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

HostWorker::Semaphore HostWorker::make_semaphore() const {
  const VkSemaphoreTypeCreateInfo type{type_of<VkSemaphoreTypeCreateInfo>, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{type_of<VkSemaphoreCreateInfo>, &type};
  VkSemaphore semaphore = VK_NULL_HANDLE;
  check(device_.vk.vkCreateSemaphore(device_.handle, &info, nullptr, &semaphore));
  return {semaphore, [&device = device_](VkSemaphore doomed) {
            device.vk.vkDestroySemaphore(device.handle, doomed, nullptr);
          }};
}

VkSemaphoreSubmitInfo HostWorker::start_of(uint64_t number) const {
  return point(started_.get(), number);
}

VkSemaphoreSubmitInfo HostWorker::end_of(uint64_t number) const {
  return point(ended_.get(), number);
}

void HostWorker::post(HostWork work) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(work));
  ++posted_;
  has_work_.notify_one();
}

void HostWorker::wait_for(uint64_t number) const {
  wait(ended_, number);
}

void HostWorker::wait(const Semaphore& semaphore, uint64_t value) const {
  VkSemaphore handle = semaphore.get();
  const VkSemaphoreWaitInfo info{type_of<VkSemaphoreWaitInfo>, nullptr, 0, 1, &handle, &value};
  check(device_.vk.vkWaitSemaphores(device_.handle, &info, UINT64_MAX));
}

std::optional<HostWork> HostWorker::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!has_work_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    return std::nullopt;
  }
  HostWork work = std::move(waiting_.front());
  waiting_.pop_front();
  return work;
}

void HostWorker::serve(const std::stop_token& stop) noexcept {
  for (uint64_t number = 1; std::optional<HostWork> work = take(stop); ++number) {
    try {
      wait(started_, number);
      (*work)();
    } catch (...) {
      // The queue must go on, or the application would wait for ever.
      device_.fail();
    }
    // After the signal, the application may destroy what the work holds.
    work.reset();
    const VkSemaphoreSignalInfo signal{type_of<VkSemaphoreSignalInfo>, nullptr, ended_.get(),
                                       number};
    device_.vk.vkSignalSemaphore(device_.handle, &signal);
  }
}

} // namespace sennit::layer
