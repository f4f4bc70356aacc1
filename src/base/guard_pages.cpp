#include "base/guard_pages.hpp"

#include "base/allocation.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <sys/mman.h>
#include <unistd.h>

namespace sennit {
namespace {

/// As any float it is a NaN, so that a stray read shows in the results.
constexpr int filler = 0xFF;

std::size_t pad(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

bool is_filler(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == std::byte{filler} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

} // namespace

bool wants_guard_pages() {
  static const bool is_set = [] {
    const char* value = std::getenv("SENNIT_GUARD_PAGES");
    return value != nullptr && *value != '\0';
  }();
  return is_set;
}

std::shared_ptr<std::byte> allocate_guarded(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t usable = pad(bytes, page);
  const std::size_t mapped = page + usable + page;
  void* start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    return nullptr;
  }
  const std::span pages(static_cast<std::byte*>(start) + page, usable);
  if (mprotect(pages.data(), usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, mapped);
    return nullptr;
  }
  const std::span before = pages.first(usable - pad(bytes, cache_line_bytes));
  const std::span after = pages.subspan(before.size() + bytes);
  std::memset(before.data(), filler, before.size());
  std::memset(after.data(), filler, after.size());
  return {pages.data() + before.size(), [=](std::byte*) {
            if (!is_filler(before) || !is_filler(after)) {
              std::fprintf(stderr, "sennit: a write outside a block of %zu bytes\n", bytes);
              std::abort();
            }
            munmap(start, mapped);
          }};
}

} // namespace sennit
