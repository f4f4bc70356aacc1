// Tells long work, however deep in a call, that the call was cancelled or is out of time.
#pragma once

#include <sennit/export.h>
#include <sennit/run_options.hpp>

namespace sennit {

/// Zero until the work is to stop. Generated code reads it too.
using StopWord = std::atomic<std::int32_t>;

inline constinit const StopWord never_stopped{0};

/// Throws an error of the kind `cancelled`, for work that has seen `stop_word` set.
[[noreturn]] void fail_stopped();

/// Applies `RunOptions` to all that this thread does while the scope lives, in addition to those of
/// the scopes around it. Empty options cost nothing. A time limit takes the help of one thread,
/// which all scopes share.
class StopScope {
public:
  /// Throws if the work is to stop already.
  explicit StopScope(const RunOptions& options);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

private:
  using Clock = std::chrono::steady_clock;
  class Watchdog;
  friend const StopWord& stop_word();
  friend void fail_stopped();

  bool is_empty() const { return word_ == nullptr; }
  /// Whether a flag has to be copied into `own_word_`.
  bool relays() const { return options_.cancellation != nullptr || outer_ != nullptr; }
  /// This scope or one around it, if its options say to stop.
  const StopScope* find_cause(Clock::time_point now) const;
  [[noreturn]] void refuse() const;

  RunOptions options_;
  Clock::time_point deadline_ = Clock::time_point::max();
  const StopScope* outer_ = nullptr;
  /// The cancellation's if there is no other cause to stop, and else `own_word_`.
  const StopWord* word_ = nullptr;
  StopWord own_word_{0};
  StopScope* next_watched_ = nullptr;
};

/// This thread's, to be handed to threads that work for it. Outside any scope, `never_stopped`.
SENNIT_API const StopWord& stop_word();

/// Looks at `stop_word`. Cheap enough for any loop.
SENNIT_API void throw_if_stopped();

} // namespace sennit
