#include "threads.hpp"

#include "base/thread_count.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>

namespace sennit::provider {
namespace {

/// Calls `body` that many times, with the numbers in the order in which the calls begin.
template <typename Body>
void call_in_parallel(const Ort::KernelContext& context, int calls, const Body& body) {
  struct Loop {
    const Body& body;
    std::atomic<int> next{0};
  } loop{body};
  const auto call = [](void* data, size_t) {
    Loop& shared = *static_cast<Loop*>(data);
    shared.body(shared.next++);
  };
  context.ParallelFor(call, calls, 0, &loop);
}

} // namespace

HostThreads lend_threads(const Ort::KernelContext& context) {
  return HostThreads([&context](Team& team, int workers) {
    call_in_parallel(context, workers, [&](int worker) { team.work(worker); });
  });
}

int SessionThreads::count(const Ort::KernelContext& context) {
  std::call_once(once_, [&] {
    constexpr std::chrono::milliseconds patience{20};
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const int most = choose_thread_count(0);
    std::mutex mutex;
    std::condition_variable arrived;
    // Each call holds its thread until the deadline, so no thread is counted twice.
    call_in_parallel(context, most, [&](int number) {
      std::unique_lock lock(mutex);
      if (std::chrono::steady_clock::now() < deadline) {
        count_ = std::max(count_, number + 1);
        arrived.notify_all();
        arrived.wait_until(lock, deadline, [&] { return count_ == most; });
      }
    });
  });
  return count_;
}

} // namespace sennit::provider
