#include "api/idle_memory.hpp"

#include "base/fork.hpp"
#include "base/memory_limit.hpp"

#include <atomic>
#include <cstdlib>
#include <pthread.h>
#include <set>
#include <system_error>
#include <thread>

namespace sennit::api {
namespace {

constinit std::atomic<bool> is_reaping{false};
/// Whether memory has become idle since the reaper last looked.
constinit std::atomic<bool> has_news{false};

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
      has_news = false;
    } while (reap());
    is_reaping = false;
    // News that came during the last look found the reaper running, and started none.
  } while (has_news && !is_reaping.exchange(true));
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
}

void IdleMemory::withdraw() {
  const std::scoped_lock lock(holders().mutex);
  holders().all.erase(this);
}

void IdleMemory::start_reaper() {
  has_news = true;
  if (is_reaping || is_reaping.exchange(true)) {
    return;
  }
  // Not `atexit`: see api/static_destructors.cpp. Handlers run last to first, and a driver may
  // have been loaded since the last reaper started.
  on_exit(stop_reaping, nullptr);
  try {
    std::thread(reap_until_done).detach();
  } catch (const std::system_error&) {
    // The system allows no more threads for now. The next run tries again.
    is_reaping = false;
  }
}

} // namespace sennit::api
