#include "memory/free_ranges.hpp"

#include "base/arithmetic.hpp"

namespace sennit::memory {

int64_t FreeRanges::take(int64_t bytes) {
  const auto fitting = by_size_.lower_bound({bytes, 0});
  if (fitting == by_size_.end()) {
    return std::exchange(end_, checked_add(end_, bytes));
  }
  const auto [size, offset] = *fitting;
  remove_gap(gaps_.find(offset));
  add_gap(offset + bytes, size - bytes);
  return offset;
}

void FreeRanges::give_back(int64_t offset, int64_t bytes) {
  int64_t end = offset + bytes;
  if (const auto above = gaps_.find(end); above != gaps_.end()) {
    end += above->second;
    remove_gap(above);
  }
  if (auto below = gaps_.lower_bound(offset); below != gaps_.begin()) {
    --below;
    if (below->first + below->second == offset) {
      offset = below->first;
      remove_gap(below);
    }
  }
  if (end == end_) {
    end_ = offset;
  } else {
    add_gap(offset, end - offset);
  }
}

void FreeRanges::add_gap(int64_t offset, int64_t bytes) {
  if (bytes > 0) {
    gaps_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
}

void FreeRanges::remove_gap(Gaps::iterator gap) {
  by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

} // namespace sennit::memory
