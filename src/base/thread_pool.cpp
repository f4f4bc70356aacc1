#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <pthread.h>
#include <system_error>
#include <thread>
#include <utility>

#include "base/stop.hpp"
#include "base/tape.hpp"

namespace sennit {
namespace {

/// Runs that follow each other within this time, as the rounds of a loop do, find their workers
/// awake. Waking one takes about as long.
constexpr std::chrono::microseconds lingering{50};

/// Returns whether `is_over` came true within that time.
bool spin_until(const std::predicate auto& is_over) {
  constexpr int spins_between_clocks = 16;
  if (is_over()) {
    return true;
  }
  for (const auto end = std::chrono::steady_clock::now() + lingering;
       std::chrono::steady_clock::now() < end;) {
    for (int i = 0; i < spins_between_clocks; ++i) {
      if (is_over()) {
        return true;
      }
      pause_spinning();
    }
  }
  return false;
}

/// It is held for a moment only, so sleeping on it would cost far more than waiting.
std::unique_lock<std::mutex> take(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  if (!spin_until([&] { return lock.try_lock(); })) {
    lock.lock();
  }
  return lock;
}

/// A team that is looking for workers. It lives on its caller's stack.
struct Offer {
  Team& team;
  int workers;
  int taken = 1;
  std::atomic<int> working{0};
  Offer* next = nullptr;
};

class Pool {
public:
  void run(Team& team, int workers) {
    Offer offer{team, workers};
    post(offer);
    team.work(0);
    withdraw(offer);
    // The others are at most one piece of work away from leaving.
    while (!spin_until([&] { return offer.working.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
  }

private:
  void post(Offer& offer) {
    {
      const std::unique_lock lock = take(mutex_);
      hire(offer.workers - 1);
      offer.next = offers_;
      offers_ = &offer;
    }
    postings_.fetch_add(1, std::memory_order_relaxed);
    for (int worker = 1; worker < offer.workers; ++worker) {
      posted_.notify_one();
    }
  }

  void withdraw(const Offer& offer) {
    const std::unique_lock lock = take(mutex_);
    Offer** link = &offers_;
    while (*link != &offer) {
      link = &(*link)->next;
    }
    *link = offer.next;
  }

  void hire(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) {
        std::thread([this] { serve(); }).detach();
      }
    } catch (const std::system_error&) {
      // The system allows no more threads, and teams do not depend on them.
      return;
    }
  }

  Offer* open_offer() const {
    Offer* offer = offers_;
    while (offer != nullptr && offer->taken == offer->workers) {
      offer = offer->next;
    }
    return offer;
  }

  [[noreturn]] void serve() {
    for (;;) {
      std::unique_lock lock = take(mutex_);
      if (open_offer() == nullptr) {
        const uint64_t seen = postings_.load(std::memory_order_relaxed);
        lock.unlock();
        const bool is_posted =
            spin_until([&] { return postings_.load(std::memory_order_relaxed) != seen; });
        lock = take(mutex_);
        if (!is_posted && open_offer() == nullptr) {
          posted_.wait(lock);
        }
        continue;
      }
      Offer& offer = *open_offer();
      const int worker = offer.taken++;
      offer.working.fetch_add(1, std::memory_order_relaxed);
      lock.unlock();
      offer.team.work(worker);
      offer.working.fetch_sub(1, std::memory_order_release);
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  Offer* offers_ = nullptr;
  int workers_ = 0;
  /// Counts the offers, for workers that linger.
  std::atomic<uint64_t> postings_{0};
};

/// Never destroyed, as its workers never end. A forked child has none of them, and starts afresh.
Pool& the_pool() {
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (pool) Pool; });
    return new Pool;
  }();
  return *pool;
}

class Loop final : public Team {
public:
  Loop(size_t count, const std::function<void(size_t, int)>& body) : count_(count), body_(body) {
    sizes_.is_shared = true;
  }

  void work(int worker) noexcept override {
    const SizeScope scope(sizes_);
    try {
      for (size_t index = next_++; index < count_; index = next_++) {
        throw_if_stopped();
        body_(index, worker);
      }
    } catch (...) {
      next_ = count_;
      if (!failed_.test_and_set()) {
        failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

private:
  SizeScope::Context sizes_ = SizeScope::context();
  size_t count_;
  const std::function<void(size_t, int)>& body_;
  std::atomic<size_t> next_{0};
  std::atomic_flag failed_;
  std::exception_ptr failure_;
};

constinit thread_local const HostThreads::Runner* host_runner = nullptr;

} // namespace

HostThreads::HostThreads(Runner runner)
    : runner_(std::move(runner)), outer_(std::exchange(host_runner, &runner_)) {}

HostThreads::~HostThreads() {
  host_runner = outer_;
}

void run_team(Team& team, int workers) {
  if (workers <= 1) {
    team.work(0);
  } else if (const HostThreads::Runner* runner = host_runner) {
    // A host's pool may not allow one parallel loop inside another.
    const HostThreads alone([](Team& inner, int) { inner.work(0); });
    (*runner)(team, workers);
  } else {
    the_pool().run(team, workers);
  }
}

void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body) {
  Loop loop(count, body);
  run_team(loop, static_cast<int>(std::min<size_t>(threads, count)));
  loop.rethrow();
}

} // namespace sennit
