// The working memory that a `CompiledModel` lends to each of its runs.
#pragma once

#include "base/fork.hpp"
#include "runtime/idle_memory.hpp"
#include "runtime/output_blocks.hpp"
#include "runtime/program.hpp"
#include <list>

namespace sennit::runtime {

/// For one thread at a time. On the CPU all stages share one arena, since nothing in it outlasts a
/// stage; so a new shape finds its pages in place.
class Workspace {
public:
  using Clock = IdleMemory::Clock;

  /// It lasts until the next call.
  Runner& runner_for(const SharedStage& stage, const Valuation& sizes = {});
  /// With any contents.
  Tensor new_output(const TensorType& type) { return outputs_.take(type); }
  void finish_run(Clock::time_point now);
  /// Moves into `unneeded` what no run has needed since `time`. An arena counts as needed by the
  /// runs that fill more than three quarters of it.
  void give_up_unneeded(Clock::time_point time, Workspace& unneeded);
  /// Those of its arenas and outputs.
  size_t bytes() const;

private:
  struct Entry {
    /// The runner refers to it.
    SharedStage stage;
    std::unique_ptr<Runner> runner;
    Valuation sizes;
    Clock::time_point last_use;
  };

  void drop_shared_arena();

  std::shared_ptr<std::byte> arena_;
  size_t arena_capacity_ = 0;
  /// As much of it as any run has needed.
  size_t arena_bytes_ = 0;
  Clock::time_point arena_last_needed_;
  OutputBlocks outputs_;
  Clock::time_point last_run_;
  /// The most recently used first.
  std::list<Entry> runners_;
};

/// Threads may share it.
class WorkspacePool final : private IdleMemory {
public:
  /// A workspace as a list of one, so that borrowing and giving back allocate nothing. One that is
  /// not given back, as after a failure, is freed.
  using Loan = std::list<Workspace>;

  /// It keeps what the runs of the last `retention` needed.
  explicit WorkspacePool(Clock::duration retention = std::chrono::seconds(10));
  ~WorkspacePool() override;
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;

  Loan borrow();
  void give_back(Loan loan);

private:
  bool release_expired(Clock::time_point now) override;
  void release_all() override;

  Clock::duration retention_;
  ForkSafeMutex mutex_;
  std::list<Workspace> idle_;
};

} // namespace sennit::runtime
