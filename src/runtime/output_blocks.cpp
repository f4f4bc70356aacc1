#include "runtime/output_blocks.hpp"

#include "base/allocation.hpp"
#include "base/guard_pages.hpp"
#include "base/memory_limit.hpp"

#include <algorithm>

namespace sennit::runtime {
namespace {

/// `malloc` keeps smaller blocks at hand by itself.
constexpr size_t least_kept_bytes = size_t{1} << 20;
constexpr size_t most_idle_bytes = size_t{16} << 20;
constexpr size_t most_blocks = 64;

} // namespace

Tensor OutputBlocks::take(const TensorType& type) {
  const size_t bytes = type.bytes();
  const auto lend = [&](const std::shared_ptr<std::byte>& memory) {
    return Tensor::borrow(type, memory.get(), memory);
  };
  if (bytes < least_kept_bytes || wants_guard_pages()) {
    return lend(allocate_uninitialized(bytes));
  }
  const auto found = std::ranges::find_if(blocks_, [&](const Block& block) {
    return block.is_free() && bytes <= block.bytes && block.bytes <= bytes + bytes / 4;
  });
  if (found != blocks_.end()) {
    found->age = 0;
    // Letting go of a copy orders this thread after the one that last read the block.
    std::shared_ptr(found->memory).reset();
    return lend(found->memory);
  }
  // Sizes are changing, and free blocks would raise the peak. A few from this run stay, for the
  // same stages in the next.
  size_t kept = 0;
  std::erase_if(blocks_, [&](const Block& block) {
    kept += block.is_free() && block.age == 0 ? block.bytes : 0;
    return block.is_free() && (block.age > 0 || kept > most_idle_bytes);
  });
  if (blocks_.size() == most_blocks || !is_memory_plentiful(bytes)) {
    blocks_.clear();
    return lend(allocate_uninitialized(bytes));
  }
  return lend(blocks_.emplace_back(allocate_uninitialized(bytes), bytes).memory);
}

void OutputBlocks::finish_run() {
  for (Block& block : blocks_) {
    ++block.age;
  }
  std::erase_if(blocks_, [](const Block& block) { return block.age > 2; });
}

size_t OutputBlocks::bytes() const {
  size_t total = 0;
  for (const Block& block : blocks_) {
    total += block.bytes;
  }
  return total;
}

} // namespace sennit::runtime
