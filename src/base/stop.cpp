#include "base/stop.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <system_error>
#include <thread>

namespace sennit {
namespace {

using namespace std::chrono_literals;

/// A signal handler cannot wake a thread that waits on a condition, so flags are polled.
constexpr auto relay_period = 5ms;
/// Longer limits are none, and would overflow the clock.
constexpr auto longest_timeout = std::chrono::years(100);

constinit thread_local const StopScope* innermost = nullptr;

} // namespace

/// Sets the words of scopes whose time has come. It sleeps while there are none.
class StopScope::Watchdog {
public:
  /// Never destroyed, as its thread never ends. A forked child lacks that, and starts afresh.
  static Watchdog& instance() {
    static Watchdog* watchdog = [] {
      pthread_atfork(nullptr, nullptr, [] { new (watchdog) Watchdog; });
      return new Watchdog;
    }();
    return *watchdog;
  }

  void watch(StopScope& scope, Clock::time_point now) {
    const std::scoped_lock lock(mutex_);
    start();
    scope.next_watched_ = scopes_;
    scopes_ = &scope;
    // Runs that follow each other with one limit wake the thread once in that time.
    if (const Clock::time_point due = next_look(scope, now); due < wake_time_) {
      wake_time_ = due;
      changed_.notify_one();
    }
  }

  void forget(const StopScope& scope) {
    const std::scoped_lock lock(mutex_);
    for (StopScope** link = &scopes_; *link != nullptr; link = &(*link)->next_watched_) {
      if (*link == &scope) {
        *link = scope.next_watched_;
        return;
      }
    }
  }

private:
  static Clock::time_point next_look(const StopScope& scope, Clock::time_point now) {
    return scope.relays() ? std::min(scope.deadline_, now + relay_period) : scope.deadline_;
  }

  void start() {
    if (is_started_) {
      return;
    }
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error& error) {
      fail_resource("cannot start the thread that keeps time limits: ", error.what());
    }
    is_started_ = true;
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      const Clock::time_point now = Clock::now();
      if (now >= wake_time_) {
        look(now);
      }
      changed_.wait_until(lock, std::min<Clock::time_point>(wake_time_, now + longest_timeout));
    }
  }

  void look(Clock::time_point now) {
    wake_time_ = Clock::time_point::max();
    for (StopScope* scope = scopes_; scope != nullptr; scope = scope->next_watched_) {
      if (scope->find_cause(now) != nullptr) {
        scope->own_word_.store(1);
      } else {
        wake_time_ = std::min(wake_time_, next_look(*scope, now));
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  StopScope* scopes_ = nullptr;
  Clock::time_point wake_time_ = Clock::time_point::max();
  bool is_started_ = false;
};

StopScope::StopScope(const RunOptions& options) : options_(options) {
  if (!options.timeout && options.cancellation == nullptr) {
    throw_if_stopped();
    return;
  }
  const Clock::time_point now = Clock::now();
  if (options.timeout) {
    const double seconds = options.timeout->count();
    require(!std::isnan(seconds), "the time limit is not a number");
    if (*options.timeout < longest_timeout) {
      deadline_ = now + std::chrono::ceil<Clock::duration>(std::max(seconds, 0.0) * 1s);
    }
  }
  outer_ = innermost;
  if (find_cause(now) != nullptr) {
    refuse();
  }
  if (options.timeout || outer_ != nullptr) {
    Watchdog::instance().watch(*this, now);
    word_ = &own_word_;
  } else {
    word_ = &options.cancellation->word_;
  }
  innermost = this;
}

StopScope::~StopScope() {
  if (is_empty()) {
    return;
  }
  innermost = outer_;
  if (word_ == &own_word_) {
    Watchdog::instance().forget(*this);
  }
}

const StopScope* StopScope::find_cause(Clock::time_point now) const {
  const Cancellation* cancellation = options_.cancellation;
  if (now >= deadline_ || (cancellation != nullptr && cancellation->is_cancelled())) {
    return this;
  }
  return outer_ != nullptr ? outer_->find_cause(now) : nullptr;
}

void StopScope::refuse() const {
  const Clock::time_point now = Clock::now();
  const StopScope* cause = find_cause(now);
  if (cause != nullptr && cause->options_.timeout && now >= cause->deadline_) {
    fail(ErrorKind::cancelled,
         {"stopped at the time limit of ", cause->options_.timeout->count(), " s"});
  }
  fail(ErrorKind::cancelled, {"cancelled"});
}

const StopWord& stop_word() {
  return innermost != nullptr ? *innermost->word_ : never_stopped;
}

void fail_stopped() {
  ensure(innermost != nullptr, "work has stopped that nobody can stop");
  innermost->refuse();
}

void throw_if_stopped() {
  if (stop_word().load(std::memory_order_relaxed) != 0) {
    fail_stopped();
  }
}

} // namespace sennit
