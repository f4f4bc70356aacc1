#include "base/allocation.hpp"

#include "base/error.hpp"
#include "base/guard_pages.hpp"
#include "base/memory_limit.hpp"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

namespace sennit {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

std::shared_ptr<std::byte> map_pages(std::size_t bytes) {
  const std::size_t mapped = bytes + huge_page_bytes;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    return nullptr;
  }
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % huge_page_bytes;
  std::byte* aligned = static_cast<std::byte*>(start) + skipped;
  // The ragged end keeps small pages, so that no memory is resident beyond what was asked for.
  madvise(aligned, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
  return {aligned, [start, mapped, bytes](std::byte*) {
            munmap(start, mapped);
            release_memory(bytes);
          }};
}

std::shared_ptr<std::byte> take_from_heap(std::size_t bytes) {
  const std::size_t padded = (bytes / cache_line_bytes + 1) * cache_line_bytes;
  void* start = std::aligned_alloc(cache_line_bytes, padded);
  if (start == nullptr) {
    return nullptr;
  }
  return {static_cast<std::byte*>(start), [bytes](std::byte* block) {
            std::free(block);
            release_memory(bytes);
          }};
}

std::shared_ptr<std::byte> take_guarded(std::size_t bytes) {
  const std::shared_ptr<std::byte> block = allocate_guarded(bytes);
  if (!block) {
    return nullptr;
  }
  return {block.get(), [block, bytes](std::byte*) { release_memory(bytes); }};
}

} // namespace

std::shared_ptr<std::byte> allocate_uninitialized(std::size_t bytes) {
  reserve_memory(bytes);
  std::shared_ptr<std::byte> block = wants_guard_pages()        ? take_guarded(bytes)
                                     : bytes >= huge_page_bytes ? map_pages(bytes)
                                                                : take_from_heap(bytes);
  if (!block) {
    release_memory(bytes);
    fail_resource("out of memory: cannot allocate ", bytes, " bytes");
  }
  return block;
}

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  std::shared_ptr<std::byte> block = allocate_uninitialized(bytes);
  // New pages are zero already.
  if (bytes < huge_page_bytes) {
    std::memset(block.get(), 0, bytes);
  }
  return block;
}

} // namespace sennit
