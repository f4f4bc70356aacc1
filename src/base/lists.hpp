// Slicing and joining vectors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sennit {

template <typename T, typename Range>
void append(std::vector<T>& items, const Range& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <typename List = std::vector<int64_t>>
List joined(List first, const std::type_identity_t<List>& second) {
  append(first, second);
  return first;
}

/// Items [begin, end).
template <typename List>
List part_of(const List& items, size_t begin, size_t end) {
  const std::span part = std::span(items).subspan(begin, end - begin);
  return {part.begin(), part.end()};
}

} // namespace sennit
