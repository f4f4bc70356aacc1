#include "runtime/workspace.hpp"

#include "base/allocation.hpp"
#include "base/memory_limit.hpp"

#include <algorithm>

namespace sennit::runtime {
namespace {

/// A runner in the shared arena holds little more than its threads' scratch.
constexpr size_t most_light_runners = 32;
constexpr size_t most_runners_with_arenas = 8;
constexpr size_t most_idle_workspaces = 8;
/// A smaller workspace is not worth a thread that frees it.
constexpr size_t least_watched_bytes = size_t{4} << 20;
constexpr size_t most_spare_bytes = size_t{256} << 20;
/// The time of last use of what the current run needs, however long that takes.
constexpr Workspace::Clock::time_point in_use = Workspace::Clock::time_point::max();

} // namespace

Runner& Workspace::runner_for(const SharedStage& stage, const Valuation& sizes) {
  const bool shares_arena = stage->executable->takes_arena();
  const size_t needed = sizes(stage->arena_bytes);
  if (shares_arena && (!arena_ || needed > arena_capacity_)) {
    // Room to grow costs nothing until it is touched, and spares larger sizes new pages.
    const size_t roomy = needed + std::min(3 * needed, most_spare_bytes);
    drop_shared_arena();
    const size_t bytes =
        stage->arena_bytes.term != 0 && is_memory_plentiful(roomy) ? roomy : needed;
    arena_ = allocate(bytes);
    arena_capacity_ = bytes;
  }
  arena_bytes_ = shares_arena ? std::max(arena_bytes_, needed) : 0;
  const auto found = std::ranges::find(runners_, stage, &Entry::stage);
  if (found != runners_.end()) {
    runners_.splice(runners_.begin(), runners_, found);
    if (found->sizes != sizes) {
      found->runner->bind(sizes);
      found->sizes = sizes;
    }
  } else {
    if (runners_.size() == (shares_arena ? most_light_runners : most_runners_with_arenas)) {
      runners_.pop_back();
    }
    runners_.emplace_front(stage, stage->make_runner(sizes, arena_.get()), sizes);
  }
  runners_.front().last_use = in_use;
  if (needed >= arena_bytes_ - arena_bytes_ / 4) {
    arena_last_needed_ = in_use;
  }
  return *runners_.front().runner;
}

void Workspace::finish_run(Clock::time_point now) {
  outputs_.finish_run();
  last_run_ = now;
  arena_last_needed_ = std::min(arena_last_needed_, now);
  for (auto entry = runners_.begin(); entry != runners_.end() && entry->last_use == in_use;
       ++entry) {
    entry->last_use = now;
  }
}

void Workspace::drop_shared_arena() {
  runners_.clear();
  arena_.reset();
  arena_capacity_ = arena_bytes_ = 0;
}

void Workspace::give_up_unneeded(Clock::time_point time, Workspace& unneeded) {
  if ((arena_bytes_ >= least_watched_bytes && arena_last_needed_ < time) ||
      (outputs_.bytes() > 0 && last_run_ < time)) {
    std::swap(*this, unneeded);
  } else if (!arena_) {
    const auto is_old = [&](const Entry& entry) { return entry.last_use < time; };
    unneeded.runners_.splice(unneeded.runners_.end(), runners_,
                             std::ranges::find_if(runners_, is_old), runners_.end());
  }
}

size_t Workspace::bytes() const {
  if (arena_) {
    return arena_bytes_ + outputs_.bytes();
  }
  size_t total = outputs_.bytes();
  for (const Entry& entry : runners_) {
    total += entry.sizes(entry.stage->arena_bytes);
  }
  return total;
}

WorkspacePool::WorkspacePool(Clock::duration retention) : retention_(retention) {
  enlist();
}

WorkspacePool::~WorkspacePool() {
  withdraw();
}

WorkspacePool::Loan WorkspacePool::borrow() {
  Loan loan;
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    loan.emplace_back();
  } else {
    loan.splice(loan.begin(), idle_, idle_.begin());
  }
  return loan;
}

void WorkspacePool::give_back(Loan loan) {
  const Clock::time_point now = Clock::now();
  loan.front().finish_run(now);
  const bool is_large = loan.front().bytes() >= least_watched_bytes;
  if (is_large) {
    // Under steady load, the workspace is never idle when the reaper looks.
    Workspace unneeded;
    loan.front().give_up_unneeded(now - retention_, unneeded);
  }
  if (const std::scoped_lock lock(mutex_); idle_.size() < most_idle_workspaces) {
    idle_.splice(idle_.begin(), loan);
  }
  if (is_large) {
    start_reaper();
  }
}

bool WorkspacePool::release_expired(Clock::time_point now) {
  // Freeing is slow, so it follows the unlocking.
  std::list<Workspace> unneeded;
  const std::scoped_lock lock(mutex_);
  bool holds_more = false;
  for (Workspace& workspace : idle_) {
    workspace.give_up_unneeded(now - retention_, unneeded.emplace_back());
    holds_more = holds_more || workspace.bytes() >= least_watched_bytes;
  }
  return holds_more;
}

void WorkspacePool::release_all() {
  std::list<Workspace> unneeded;
  const std::scoped_lock lock(mutex_);
  unneeded.swap(idle_);
}

} // namespace sennit::runtime
