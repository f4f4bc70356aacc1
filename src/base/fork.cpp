#include "base/fork.hpp"

#include "base/stop.hpp"

#include <sennit/fork.hpp>

#include <atomic>
#include <chrono>
#include <pthread.h>
#include <thread>

namespace sennit {
namespace {

void nap() {
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

/// A readers-writer lock that prefers writers, and that either side may take again. It polls, so
/// that a child inherits no waiters.
template <typename Section>
class Gate {
public:
  /// `wait` is called over and over while the gate is closed.
  static void enter(void (*wait)()) {
    while (own_entries == 0) {
      ++threads_inside;
      if (closures == 0 || own_closures != 0) {
        break;
      }
      --threads_inside;
      wait();
    }
    ++own_entries;
  }

  static void leave() {
    if (--own_entries == 0) {
      --threads_inside;
    }
  }

  static void close() {
    ++closures;
    ++own_closures;
    while (threads_inside > own_share()) {
      nap();
    }
  }

  static void open() {
    --own_closures;
    --closures;
  }

  static void forget_other_threads() {
    threads_inside = own_share();
    closures = own_closures;
  }

private:
  static int own_share() { return own_entries != 0 ? 1 : 0; }

  static inline constinit std::atomic<int> threads_inside{0};
  static inline constinit std::atomic<int> closures{0};
  static inline constinit thread_local int own_entries = 0;
  static inline constinit thread_local int own_closures = 0;
};

using CompilerGate = Gate<CompilerSection>;
using MutexGate = Gate<ForkSafeMutex>;

void close_gates() {
  CompilerGate::close();
  MutexGate::close();
}

void open_gates() {
  MutexGate::open();
  CompilerGate::open();
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(close_gates, open_gates, [] {
    CompilerGate::forget_other_threads();
    MutexGate::forget_other_threads();
    open_gates();
  });
}

} // namespace

CompilerSection::CompilerSection() {
  CompilerGate::enter([] {
    throw_if_stopped();
    nap();
  });
}

CompilerSection::~CompilerSection() {
  CompilerGate::leave();
}

void ForkSafeMutex::lock() {
  MutexGate::enter(nap);
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  MutexGate::leave();
}

ForkScope::ForkScope() {
  CompilerGate::close();
}

ForkScope::~ForkScope() {
  CompilerGate::open();
}

} // namespace sennit
