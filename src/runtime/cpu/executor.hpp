// Runs a program on a team of threads.
#pragma once

#include "base/allocation.hpp"
#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "runtime/cpu/program.hpp"
#include "runtime/cpu/team_trials.hpp"
#include "runtime/executable.hpp"

#include <sennit/tensor.hpp>

#include <atomic>
#include <chrono>

namespace sennit::cpu {

/// Calls generated code, as `KernelEntry` describes.
bool run_task(KernelEntry entry, std::byte* const* buffers, const int64_t* arguments, int64_t task,
              const StopWord* stop);

/// Owns the memory of one run at a time. Each thread starts on its own share of a launch's tasks,
/// so that it tends to read what it wrote in the launch before, and then helps the others.
class Executor final : public runtime::Runner, private Team {
public:
  using Clock = std::chrono::steady_clock;

  /// `program` must outlive the executor, and so must `arena`. Without one it allocates its own.
  Executor(const Program& program, int threads, std::byte* arena = nullptr);

  void bind(const Valuation& sizes) override;
  /// It heeds the caller's `StopScope` before each task, and inside the loops that poll.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    run(inputs, outputs, {});
  }
  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override;
  void poison() override;

private:
  struct alignas(cache_line_bytes) Counter {
    std::atomic<int64_t> value{0};
  };

  /// Unless it is empty, `finished` gets the time at which each launch ended.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
           std::span<Clock::time_point> finished);
  void work(int worker) noexcept override;
  int64_t tasks_of(size_t launch) const { return numbers_[starts_[launch]]; }
  std::byte* resolve(const Binding& binding, int worker) const;
  // These two return false if the run has been given up.
  bool take_part(size_t index, int worker);
  bool wait_for(size_t index) const;

  const Program& program_;
  int most_threads_;
  int threads_ = 1;
  TeamTrials trials_;
  /// For each launch from `starts_[launch]` on: its tasks, its buffers' offsets and its arguments.
  std::vector<int64_t> numbers_;
  std::vector<size_t> starts_;
  /// The positions and terms of those that are open.
  std::vector<std::pair<uint32_t, uint32_t>> open_numbers_;
  size_t scratch_stride_ = 0;
  size_t arena_bytes_ = 0;
  size_t memory_bytes_ = 0;
  /// The threads' scratch, and then the arena unless that is the caller's.
  std::shared_ptr<std::byte> memory_;
  std::byte* given_arena_;
  std::byte* arena_ = nullptr;
  /// By worker, the addresses for the current launch.
  std::vector<std::vector<std::byte*>> buffers_;
  /// By launch and worker, the next task of that worker's share; and by launch, the tasks done.
  std::vector<Counter> next_;
  std::vector<Counter> done_;

  std::span<const Tensor> inputs_;
  std::span<const Tensor> outputs_;
  std::span<Clock::time_point> finished_;
  const StopWord* stop_ = nullptr;
  /// Whether a task was left undone. Unlike the word, nobody can take this back during the run.
  std::atomic<bool> is_given_up_{false};
};

class Executable final : public runtime::Executable {
public:
  /// The first of `programs` runs. Any others divide the same work for other numbers of threads,
  /// and are there to be saved. `admit` throws if this machine cannot run the code.
  Executable(std::vector<Program> programs, int threads, std::function<void()> admit)
      : programs_(std::move(programs)), threads_(threads), admit_(std::move(admit)) {}

  const Program& program() const { return programs_.front(); }
  const std::vector<Program>& programs() const { return programs_; }
  bool takes_arena() const override { return true; }
  std::unique_ptr<runtime::Runner> make_runner(std::byte* arena) const override {
    admit_();
    return std::make_unique<Executor>(program(), threads_, arena);
  }

private:
  std::vector<Program> programs_;
  int threads_;
  std::function<void()> admit_;
};

} // namespace sennit::cpu
