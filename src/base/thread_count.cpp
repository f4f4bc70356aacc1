#include "base/thread_count.hpp"

#include "base/arithmetic.hpp"
#include "base/control_groups.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <set>
#include <thread>

namespace sennit {
namespace {

namespace fs = std::filesystem;

/// The cores that this process may run on; hardware threads of one core count once.
int64_t allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    return std::thread::hardware_concurrency();
  }
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) {
      std::string siblings = text("unknown ", cpu);
      std::ifstream(text("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list")) >>
          siblings;
      cores.insert(siblings);
    }
  }
  return std::ssize(cores);
}

int64_t cores_in_quota(int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? divide_up(quota, period) : most_threads;
}

int64_t cgroup_cores() {
  int64_t cores = most_threads;
  for (const fs::path& group : control_groups("cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    cores = std::min(cores, cores_in_quota(quota, period));
  }
  return cores;
}

} // namespace

int choose_thread_count(int requested) {
  require(requested >= 0 && requested <= most_threads, "the number of threads must be from 1 to ",
          most_threads, ", not ", requested);
  if (requested != 0) {
    return requested;
  }
  if (const char* variable = std::getenv("SENNIT_THREADS"); variable != nullptr && *variable != 0) {
    const std::string_view digits = variable;
    const char* end = std::from_chars(digits.begin(), digits.end(), requested).ptr;
    require(end == digits.end() && requested > 0 && requested <= most_threads,
            "SENNIT_THREADS must be a number from 1 to ", most_threads, ", not '", digits, "'");
    return requested;
  }
  return static_cast<int>(std::max<int64_t>(1, std::min(allowed_cores(), cgroup_cores())));
}

} // namespace sennit
