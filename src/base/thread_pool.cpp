#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <pthread.h>
#include <system_error>
#include <thread>

#include "base/stop.hpp"

namespace sennit {
namespace {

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
    while (offer.working.load(std::memory_order_acquire) != 0) {
      std::this_thread::yield();
    }
  }

private:
  void post(Offer& offer) {
    {
      const std::scoped_lock lock(mutex_);
      hire(offer.workers - 1);
      offer.next = offers_;
      offers_ = &offer;
    }
    for (int worker = 1; worker < offer.workers; ++worker) {
      posted_.notify_one();
    }
  }

  void withdraw(const Offer& offer) {
    const std::scoped_lock lock(mutex_);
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
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return open_offer() != nullptr; });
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
  Loop(size_t count, const std::function<void(size_t, int)>& body) : count_(count), body_(body) {}

  void work(int worker) noexcept override {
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
  size_t count_;
  const std::function<void(size_t, int)>& body_;
  std::atomic<size_t> next_{0};
  std::atomic_flag failed_;
  std::exception_ptr failure_;
};

} // namespace

void run_team(Team& team, int workers) {
  if (workers > 1) {
    the_pool().run(team, workers);
  } else {
    team.work(0);
  }
}

void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body) {
  Loop loop(count, body);
  run_team(loop, static_cast<int>(std::min<size_t>(threads, count)));
  loop.rethrow();
}

} // namespace sennit
