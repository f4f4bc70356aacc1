// Frees memory that is kept only to speed up the next run: after a while, and at once when an
// allocation would pass the memory limit.
#pragma once

#include <chrono>

namespace sennit::runtime {

/// The base of whatever keeps such memory. Its functions are called on any thread.
class IdleMemory {
public:
  using Clock = std::chrono::steady_clock;

  virtual ~IdleMemory() = default;

  /// Returns whether it still holds memory that is worth another call.
  virtual bool release_expired(Clock::time_point now) = 0;
  virtual void release_all() = 0;

protected:
  // Calls come between these two.
  void enlist();
  void withdraw();

  /// Has `release_expired` called every second, on a thread that ends when all return false.
  static void start_reaper();
};

} // namespace sennit::runtime
