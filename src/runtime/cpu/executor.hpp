// Runs a program on a team of threads.
#pragma once

#include "base/allocation.hpp"
#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "runtime/cpu/program.hpp"

#include <sennit/tensor.hpp>

#include <atomic>
#include <chrono>

namespace sennit::cpu {

/// Calls generated code, as `plan::KernelEntry` describes.
bool run_task(plan::KernelEntry entry, std::byte* const* buffers, const int64_t* arguments,
              int64_t task, const StopWord* stop);

/// Owns the memory of one run at a time. Each thread starts on its own share of a launch's tasks,
/// so that it tends to read what it wrote in the launch before, and then helps the others.
class Executor final : private Team {
public:
  using Clock = std::chrono::steady_clock;

  /// `program` must outlive the executor, and so must `arena`. Without one it allocates its own.
  Executor(const plan::Program& program, int threads, std::byte* arena = nullptr);

  /// If given, `finished` gets the time at which each launch ended. It heeds the caller's
  /// `StopScope` before each task, and inside the loops that poll.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
           std::span<Clock::time_point> finished = {});
  /// Fills the working memory with NaNs.
  void poison();

private:
  struct alignas(cache_line_bytes) Counter {
    std::atomic<int64_t> value{0};
  };

  void work(int seat) noexcept override;
  std::byte* resolve(const plan::Binding& binding, int seat) const;
  // These two return false if the run has been given up.
  bool take_part(size_t index, int seat);
  bool wait_for(size_t index) const;

  const plan::Program& program_;
  int threads_;
  size_t scratch_stride_;
  /// The threads' scratch, and then the arena unless that is the caller's.
  std::shared_ptr<std::byte> memory_;
  std::byte* arena_;
  /// By seat, the addresses for the current launch.
  std::vector<std::vector<std::byte*>> buffers_;
  /// By launch and seat, the next task of that seat's share; and by launch, the tasks done.
  std::vector<Counter> next_;
  std::vector<Counter> done_;

  std::span<const Tensor> inputs_;
  std::span<const Tensor> outputs_;
  std::span<Clock::time_point> finished_;
  const StopWord* stop_ = nullptr;
  /// Whether a task was left undone. Unlike the word, nobody can take this back during the run.
  std::atomic<bool> is_given_up_{false};
};

} // namespace sennit::cpu
