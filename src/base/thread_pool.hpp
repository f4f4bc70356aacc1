// The one pool of worker threads that all models in the process share. Idle workers soon sleep.
#pragma once

#include "base/arithmetic.hpp"

#include <functional>

namespace sennit {

/// Tells the core that this thread is waiting in a loop.
inline void pause_spinning() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

/// Work that several threads do together.
class Team {
public:
  /// `worker` is the worker index: 0 on the calling thread, and each other at most once, on a
  /// thread of the pool. Those may come late or not at all, so worker 0 must be able to do
  /// everything.
  virtual void work(int worker) noexcept = 0;

protected:
  ~Team() = default;
};

/// Returns when every thread that joined the team has left. It allocates nothing once the workers
/// exist, and still works in the child of a `fork`.
void run_team(Team& team, int workers);

/// Calls `body(index, worker)` for each index below `count`, and rethrows the first exception. It
/// heeds the caller's `StopScope` between calls, and records open sizes on its tape.
void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body);

} // namespace sennit
