// Working memory that grows with tensors, and so with numbers that a tiny file can choose.
#pragma once

#include "base/memory_limit.hpp"

#include <memory>
#include <vector>

namespace sennit {

/// Counts what it allocates against the memory limit.
template <typename T>
struct CountingAllocator {
  using value_type = T;

  CountingAllocator() = default;
  template <typename Other>
  explicit CountingAllocator(const CountingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    reserve_memory(count * sizeof(T));
    try {
      return std::allocator<T>().allocate(count);
    } catch (...) {
      release_memory(count * sizeof(T));
      throw;
    }
  }

  void deallocate(T* elements, std::size_t count) noexcept {
    std::allocator<T>().deallocate(elements, count);
    release_memory(count * sizeof(T));
  }

  bool operator==(const CountingAllocator&) const = default;
};

template <typename T>
using CountedVector = std::vector<T, CountingAllocator<T>>;

} // namespace sennit
