#include "base/memory_limit.hpp"

#include "base/control_groups.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sys/sysinfo.h>

namespace sennit {
namespace {

using std::size_t;

struct MemoryLimit {
  size_t bytes;
  std::string_view origin;
};

constinit std::atomic<size_t> reserved{0};
constinit std::atomic<void (*)()> reclaimer{nullptr};

/// A unit is a power of 1,024 however it is written: 2G, 2g, 2GB, 2Gi or 2 GiB.
size_t parse_bytes(std::string_view word) {
  double count = 0;
  const char* end = std::from_chars(word.begin(), word.end(), count, std::chars_format::fixed).ptr;
  std::string unit(end, word.end());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  const size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  const std::string rest = unit.substr(power != 0 ? 1 : 0);
  const double bytes = std::ldexp(count, static_cast<int>(10 * power));
  require((rest.empty() || rest == "B" || (power != 0 && (rest == "I" || rest == "IB"))) &&
              bytes >= 1 && bytes < 0x1p64,
          "SENNIT_MEMORY_LIMIT must be a number of bytes such as 1500M, 1.5G or 8GB, not '", word,
          "'");
  return static_cast<size_t>(bytes);
}

MemoryLimit find_limit() {
  if (const char* word = std::getenv("SENNIT_MEMORY_LIMIT"); word != nullptr && *word != 0) {
    return {parse_bytes(word), "SENNIT_MEMORY_LIMIT"};
  }
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) {
    return {SIZE_MAX, "the address space"};
  }
  size_t bytes = machine.totalram * machine.mem_unit;
  const auto lower_to = [&](const std::filesystem::path& file) {
    // A group without a limit says "max".
    if (size_t allowed = 0; std::ifstream(file) >> allowed) {
      bytes = std::min(bytes, allowed);
    }
  };
  for (const std::filesystem::path& group : control_groups("memory")) {
    lower_to(group / "memory.max");
    lower_to(group / "memory.limit_in_bytes");
  }
  return {bytes + machine.totalswap * machine.mem_unit, "the memory of this machine"};
}

const MemoryLimit& the_limit() {
  static const MemoryLimit limit = find_limit();
  return limit;
}

bool try_to_reserve(size_t bytes, size_t limit) {
  size_t used = reserved.load(std::memory_order_relaxed);
  while (bytes <= limit - used) {
    if (reserved.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

} // namespace

void reserve_memory(size_t bytes) {
  const MemoryLimit& limit = the_limit();
  if (try_to_reserve(bytes, limit.bytes)) {
    return;
  }
  if (const auto reclaim = reclaimer.load(); reclaim != nullptr && bytes <= limit.bytes) {
    reclaim();
  }
  if (!try_to_reserve(bytes, limit.bytes)) {
    fail_resource("out of memory: cannot allocate ", bytes, " bytes beside the ", reserved.load(),
                  " in use, as the limit is ", limit.bytes, " (", limit.origin, ")");
  }
}

bool is_memory_plentiful(size_t bytes) {
  const size_t half = the_limit().bytes / 2;
  return bytes <= half && reserved.load(std::memory_order_relaxed) <= half - bytes;
}

void set_memory_reclaimer(void (*reclaim)()) {
  reclaimer = reclaim;
}

void release_memory(size_t bytes) noexcept {
  reserved.fetch_sub(bytes, std::memory_order_relaxed);
}

} // namespace sennit
