#include "base/memory_limit.hpp"

#include "base/control_groups.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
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

size_t parse_bytes(std::string_view word) {
  constexpr std::string_view units = "KMGT";
  const size_t unit = units.find(word.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  const std::string_view digits = word.substr(0, word.size() - (shift != 0 ? 1 : 0));
  size_t count = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), count).ptr;
  require(end == digits.end() && count > 0 && count <= SIZE_MAX >> shift,
          "SENNIT_MEMORY_LIMIT must be a number of bytes such as 1500M or 8G, not '", word, "'");
  return count << shift;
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
