// The one pool of worker threads that all models in the process share. Idle workers sleep.
#pragma once

#include "base/arithmetic.hpp"

#include <functional>

namespace sennit::cpu {

/// Work that several threads do together.
class Team {
public:
  /// Called with seat 0 on the calling thread, and at most once with each other seat on a worker.
  /// Workers may come late or not at all, so seat 0 must be able to do everything.
  virtual void work(int seat) noexcept = 0;

protected:
  ~Team() = default;
};

/// Returns when every thread that took a seat has left. It allocates nothing once the workers
/// exist, and still works in the child of a `fork`.
void run_team(Team& team, int seats);

/// Calls `body(index, seat)` for each index below `count`, and rethrows the first exception. It
/// heeds the caller's `StopScope` between calls.
void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body);

} // namespace sennit::cpu
