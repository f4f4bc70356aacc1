#include "base/file_pages.hpp"

#include "base/allocation.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace sennit {
namespace {

struct Mapping {
  const std::byte* start = nullptr;
  /// By the address and the size of the original.
  std::map<std::pair<const std::byte*, std::size_t>, std::weak_ptr<std::byte>> copies;

  void release(std::span<const std::byte> bytes) const {
    const std::ptrdiff_t into_page = (bytes.data() - start) % getpagesize();
    madvise(const_cast<std::byte*>(bytes.data() - into_page), bytes.size() + into_page,
            MADV_DONTNEED);
  }
};

struct Mappings {
  std::mutex mutex;
  /// By the address past their end.
  std::map<const std::byte*, Mapping> by_end;

  /// Null if the address is in none.
  Mapping* find(const std::byte* address) {
    const auto found = by_end.upper_bound(address);
    return found == by_end.end() || std::less{}(address, found->second.start) ? nullptr
                                                                              : &found->second;
  }
};

/// Never destroyed, since a model in a static variable may outlive it otherwise.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

} // namespace

void declare_file_pages(std::span<const std::byte> mapping) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().by_end[mapping.data() + mapping.size()] = {mapping.data()};
}

void withdraw_file_pages(std::span<const std::byte> mapping) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().by_end.erase(mapping.data() + mapping.size());
}

bool lies_in_file(const std::byte* address) {
  const std::scoped_lock lock(mappings().mutex);
  return mappings().find(address) != nullptr;
}

Tensor detached_from_file(const Tensor& tensor) {
  const std::span<const std::byte> bytes(tensor.data(), tensor.bytes());
  const std::scoped_lock lock(mappings().mutex);
  Mapping* const mapping = mappings().find(bytes.data());
  if (mapping == nullptr) {
    return tensor;
  }
  std::weak_ptr<std::byte>& known = mapping->copies[{bytes.data(), bytes.size()}];
  std::shared_ptr<std::byte> copy = known.lock();
  if (!copy) {
    known = copy = allocate(bytes.size());
    std::ranges::copy(bytes, copy.get());
    mapping->release(bytes);
  }
  return Tensor::borrow(tensor.type(), copy.get(), copy);
}

void release_file_pages(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mappings().mutex);
  if (const Mapping* mapping = mappings().find(bytes.data())) {
    mapping->release(bytes);
  }
}

} // namespace sennit
