#include "runtime/idle_memory.hpp"

#include "base/fork.hpp"
#include "base/memory_limit.hpp"

#include <atomic>
#include <cstdlib>
#include <pthread.h>
#include <set>
#include <system_error>
#include <thread>

namespace sennit::runtime {
namespace {

constinit std::atomic<bool> is_reaping{false};
/// Whether memory has become idle since the reaper last looked.
constinit std::atomic<bool> has_newly_idle_memory{false};
/// Exit handlers run last to first, and a new holder may have loaded a driver.
constinit std::atomic<bool> needs_exit_handler{false};

struct Holders {
  ForkSafeMutex mutex;
  std::set<IdleMemory*> all;
  bool is_exiting = false;
};

void release_everything();

/// Never destroyed, since a model in a static variable may outlive it otherwise.
Holders& holders() {
  static auto* const instance = [] {
    set_memory_reclaimer(release_everything);
    pthread_atfork(nullptr, nullptr, [] { is_reaping = false; });
    return new Holders;
  }();
  return *instance;
}

void release_everything() {
  const std::scoped_lock lock(holders().mutex);
  for (IdleMemory* holder : holders().all) {
    holder->release_all();
  }
}

/// Returns whether it is worth repeating.
bool reap() {
  const std::scoped_lock lock(holders().mutex);
  if (holders().is_exiting) {
    return false;
  }
  bool holds_more = false;
  for (IdleMemory* holder : holders().all) {
    holds_more = holder->release_expired(IdleMemory::Clock::now()) || holds_more;
  }
  return holds_more;
}

void reap_until_done() {
  do {
    do {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      has_newly_idle_memory = false;
    } while (reap());
    is_reaping = false;
    // Whoever gave memory back during the last look found the reaper running, and started none.
  } while (has_newly_idle_memory && !is_reaping.exchange(true));
}

/// The reaper must not free a buffer in a Vulkan driver that `exit` has shut down.
void stop_reaping(int /*status*/, void* /*argument*/) {
  const std::scoped_lock lock(holders().mutex);
  holders().is_exiting = true;
}

} // namespace

void IdleMemory::enlist() {
  const std::scoped_lock lock(holders().mutex);
  holders().all.insert(this);
  needs_exit_handler = true;
}

void IdleMemory::withdraw() {
  const std::scoped_lock lock(holders().mutex);
  holders().all.erase(this);
}

void IdleMemory::start_reaper() {
  has_newly_idle_memory = true;
  if (is_reaping || is_reaping.exchange(true)) {
    return;
  }
  if (needs_exit_handler.exchange(false)) {
    // Not `atexit`: see api/static_destructors.cpp.
    on_exit(stop_reaping, nullptr);
  }
  try {
    std::thread(reap_until_done).detach();
  } catch (const std::system_error&) {
    // The system allows no more threads for now. The next run tries again.
    is_reaping = false;
  }
}

} // namespace sennit::runtime
