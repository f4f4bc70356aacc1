#include "api/workspace.hpp"

#include "base/allocation.hpp"

#include <algorithm>

namespace sennit::api {
namespace {

/// A runner in the shared arena holds little more than its threads' scratch.
constexpr size_t most_light_runners = 32;
constexpr size_t most_runners_with_arenas = 8;
constexpr size_t most_idle_workspaces = 8;

} // namespace

Runner& Workspace::runner_for(const SharedStage& stage) {
  const auto found =
      std::ranges::find_if(runners_, [&](const auto& entry) { return entry.first == stage; });
  if (found != runners_.end()) {
    runners_.splice(runners_.begin(), runners_, found);
    return *found->second;
  }
  const Executable& executable = *stage->compiled.executable;
  const bool shares_arena = executable.takes_arena();
  const size_t needed = stage->compiled.explanation.arena_bytes;
  if (shares_arena && (!arena_ || needed > arena_bytes_)) {
    // Ever larger shapes must not each start afresh. Pages that are never touched cost nothing.
    const size_t bytes = std::max(needed, arena_bytes_ + arena_bytes_ / 2);
    *this = {};
    arena_ = allocate(bytes);
    arena_bytes_ = bytes;
  }
  if (runners_.size() == (shares_arena ? most_light_runners : most_runners_with_arenas)) {
    runners_.pop_back();
  }
  return *runners_.emplace_front(stage, executable.make_runner(arena_.get())).second;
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
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < most_idle_workspaces) {
    idle_.splice(idle_.begin(), loan);
  }
}

} // namespace sennit::api
