// Integer helpers for sizes and indices.
#pragma once

#include <cstdint>
#include <iterator>

namespace sennit {

using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

/// For `value` >= 0 and `divisor` > 0.
constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Arithmetic on sizes that come from a file: these throw an invalid-input error on overflow.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

} // namespace sennit
