// Hands out and takes back ranges of an arena that grows as needed, each in logarithmic time.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace sennit::memory {

class FreeRanges {
public:
  /// The offset of the smallest gap that is large enough, or else the end of what is in use.
  std::int64_t take(std::int64_t bytes);
  void give_back(std::int64_t offset, std::int64_t bytes);

private:
  using Gaps = std::map<std::int64_t, std::int64_t>;

  void add_gap(std::int64_t offset, std::int64_t bytes);
  void remove_gap(Gaps::iterator gap);

  /// Sizes by offset. No gap touches another, or `end_`.
  Gaps gaps_;
  /// The same gaps as sizes and offsets.
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
  std::int64_t end_ = 0;
};

} // namespace sennit::memory
