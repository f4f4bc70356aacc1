// The thread that runs one queue's graphs on the CPU.
#pragma once

#include "command_buffer.hpp"

#include <condition_variable>
#include <deque>

namespace sennit::layer {

/// Does the n-th piece of work once the queue has signalled n on one timeline semaphore, and then
/// signals n on another, for which the queue waits. Neither side spins meanwhile.
class HostWorker {
public:
  explicit HostWorker(const Device& device);

  /// The number of the last piece that was posted.
  uint64_t posted() const { return posted_; }
  VkSemaphoreSubmitInfo start_of(uint64_t number) const;
  VkSemaphoreSubmitInfo end_of(uint64_t number) const;

  /// For the thread that has the queue, once it has submitted the start of this work.
  void post(HostWork work);
  /// For any thread.
  void wait_for(uint64_t number) const;

private:
  using Semaphore = std::shared_ptr<VkSemaphore_T>;

  Semaphore make_semaphore() const;
  void wait(const Semaphore& semaphore, uint64_t value) const;
  /// Absent when the worker is to stop.
  std::optional<HostWork> take(const std::stop_token& stop);
  void serve(const std::stop_token& stop) noexcept;

  const Device& device_;
  Semaphore started_ = make_semaphore();
  Semaphore ended_ = make_semaphore();
  uint64_t posted_ = 0;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<HostWork> waiting_;
  std::jthread thread_;
};

} // namespace sennit::layer
