// The one pool of worker threads that all models in the process share. Idle workers soon sleep.
#pragma once

#include "base/arithmetic.hpp"

#include <sennit/export.h>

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
  /// `worker` is the worker index: 0 comes first, and each other at most once, on another thread.
  /// Those may come late or not at all, so worker 0 must be able to do everything.
  virtual void work(int worker) noexcept = 0;

protected:
  ~Team() = default;
};

/// While it lives, the teams of this thread run on a host program's threads, and not on the pool.
class SENNIT_API HostThreads {
public:
  /// Does what `run_team` does.
  using Runner = std::function<void(Team& team, int workers)>;

  explicit HostThreads(Runner runner);
  ~HostThreads();
  HostThreads(const HostThreads&) = delete;
  HostThreads& operator=(const HostThreads&) = delete;

private:
  Runner runner_;
  const Runner* outer_;
};

/// Returns when every thread that joined the team has left. It allocates nothing once the workers
/// exist, and still works in the child of a `fork`.
void run_team(Team& team, int workers);

/// Calls `body(index, worker)` for each index below `count`, and rethrows the first exception. It
/// heeds the caller's `StopScope` between calls, and records open sizes on its tape.
void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body);

} // namespace sennit
