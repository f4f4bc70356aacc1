#include "base/file_pages.hpp"

#include "base/fork.hpp"

#include <functional>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace sennit {
namespace {

struct Mappings {
  ForkSafeMutex mutex;
  /// By the address past their end.
  std::map<const std::byte*, const std::byte*> starts;
};

/// Never destroyed, since a model in a static variable may outlive it otherwise.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

} // namespace

void declare_file_pages(std::span<const std::byte> mapping) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().starts[mapping.data() + mapping.size()] = mapping.data();
}

void withdraw_file_pages(std::span<const std::byte> mapping) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().starts.erase(mapping.data() + mapping.size());
}

void release_file_pages(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mappings().mutex);
  const auto found = mappings().starts.upper_bound(bytes.data());
  if (found == mappings().starts.end() || std::less{}(bytes.data(), found->second)) {
    return;
  }
  const std::ptrdiff_t into_page = (bytes.data() - found->second) % getpagesize();
  madvise(const_cast<std::byte*>(bytes.data() - into_page), bytes.size() + into_page,
          MADV_DONTNEED);
}

} // namespace sennit
