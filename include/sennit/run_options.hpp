// Ending a run early.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace sennit {

class StopScope;

/// A flag that stops every run that was given it. Any thread may set it, and so may a signal
/// handler. It must outlive those runs.
class Cancellation {
public:
  void cancel() noexcept { word_.store(1); }
  /// Until this is called, later runs stop at once too.
  void reset() noexcept { word_.store(0); }
  bool is_cancelled() const noexcept { return word_.load() != 0; }

private:
  friend class StopScope;
  std::atomic<std::int32_t> word_{0};
};

/// A call that is stopped throws an `Error` of the kind `cancelled`. Its outputs then hold
/// anything, and the model, its plans and its executions can be used again.
struct RunOptions {
  /// Counts from the start of the call, and includes compiling for a new shape.
  std::optional<std::chrono::duration<double>> timeout;
  const Cancellation* cancellation = nullptr;
};

} // namespace sennit
