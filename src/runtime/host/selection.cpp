#include "runtime/host/selection.hpp"

#include "base/element.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <cstring>
#include <limits>

namespace sennit::runtime {
namespace {

/// An integer that is ordered like the element, with both zeros equal.
uint64_t sort_key(Scalar element) {
  constexpr uint64_t middle = uint64_t{1} << 63U;
  if (!is_float(element.type)) {
    return is_signed(element.type) ? static_cast<uint64_t>(element.to_integer()) ^ middle
                                   : element.bits;
  }
  const double value = element.to_double();
  if (std::isnan(value)) {
    return std::numeric_limits<uint64_t>::max();
  }
  const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
  return value < 0 ? middle - magnitude : middle + magnitude;
}

/// The items along the first axis of a tensor, in a form that is quick to compare.
class Items {
public:
  /// With the first key at hand, sorting single elements touches no other memory.
  struct Entry {
    uint64_t first_key = 0;
    int64_t position = 0;
  };

  explicit Items(const Tensor& tensor)
      : count_(tensor.shape()[0]), width_(count_ > 0 ? tensor.size() / count_ : 0),
        keys_(tensor.size()) {
    for (int64_t i = 0; i < std::ssize(keys_); ++i) {
      keys_[i] = sort_key(Scalar::load(tensor.element(), tensor.data(), i));
    }
  }

  std::strong_ordering compare(Entry a, Entry b) const {
    if (a.first_key != b.first_key || width_ <= 1) {
      return a.first_key <=> b.first_key;
    }
    const auto first = keys_.begin() + a.position * width_;
    const auto second = keys_.begin() + b.position * width_;
    return std::lexicographical_compare_three_way(first, first + width_, second, second + width_);
  }

  /// Equal items stay in their order.
  CountedVector<Entry> sorted() const {
    CountedVector<Entry> entries(count_);
    for (int64_t position = 0; position < count_; ++position) {
      entries[position] = {width_ > 0 ? keys_[position * width_] : 0, position};
    }
    // A stable sort would take memory that is not counted.
    std::ranges::sort(entries, [&](Entry a, Entry b) {
      const std::strong_ordering order = compare(a, b);
      return std::is_eq(order) ? a.position < b.position : std::is_lt(order);
    });
    return entries;
  }

private:
  int64_t count_;
  int64_t width_;
  CountedVector<uint64_t> keys_;
};

/// `kinds` has the kind of each item, and the other two have an entry for each kind.
void number_as_they_occur(Positions& kinds, Positions& firsts, Positions& counts) {
  Positions numbers(firsts.size(), -1);
  const Positions old_counts = counts;
  int64_t next = 0;
  for (int64_t position = 0; position < std::ssize(kinds); ++position) {
    int64_t& kind = kinds[position];
    if (numbers[kind] < 0) {
      firsts[next] = position;
      counts[next] = old_counts[kind];
      numbers[kind] = next++;
    }
    kind = numbers[kind];
  }
}

} // namespace

Positions find_true(const Tensor& booleans) {
  const std::span<const uint8_t> all = booleans.values<uint8_t>();
  const auto count = static_cast<size_t>(std::ssize(all) - std::ranges::count(all, 0));
  // One more, since every position is stored and only then kept or not: that needs no branch.
  Positions found(count + 1);
  size_t next = 0;
  constexpr size_t word = sizeof(uint64_t);
  for (size_t start = 0; next < count && start < all.size(); start += word) {
    const size_t end = std::min(start + word, all.size());
    if (end - start == word && std::memcmp(&all[start], "\0\0\0\0\0\0\0\0", word) == 0) {
      continue;
    }
    for (size_t position = start; position < end; ++position) {
      found[next] = static_cast<int64_t>(position);
      next = std::min(count, next + (all[position] != 0 ? 1 : 0));
    }
  }
  found.pop_back();
  return found;
}

Tensor non_zero(const Tensor& booleans) {
  const Shape& shape = booleans.shape();
  Positions rest = find_true(booleans);
  Tensor result(ElementType::i64, {std::ssize(shape), std::ssize(rest)});
  for (size_t axis = shape.size(); axis-- > 0;) {
    const std::span<int64_t> row = result.values<int64_t>().subspan(axis * rest.size());
    if (axis == 0) {
      std::ranges::copy(rest, row.begin());
      break;
    }
    const int64_t extent = shape[axis];
    for (size_t i = 0; extent > 1 && i < rest.size(); ++i) {
      const int64_t quotient = rest[i] / extent;
      row[i] = rest[i] - quotient * extent;
      rest[i] = quotient;
    }
  }
  return result;
}

Tensors unique(const Tensor& tensor, size_t axis, bool sorts) {
  const Items items(moved_axis(tensor, axis, 0));
  const CountedVector<Items::Entry> entries = items.sorted();
  throw_if_stopped();
  Positions firsts;
  Positions counts;
  Positions kinds(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i == 0 || std::is_neq(items.compare(entries[i - 1], entries[i]))) {
      firsts.push_back(entries[i].position);
      counts.push_back(0);
    }
    ++counts.back();
    kinds[entries[i].position] = std::ssize(firsts) - 1;
  }
  if (!sorts) {
    number_as_they_occur(kinds, firsts, counts);
  }
  return {taken(tensor, axis, firsts), list_of(firsts), list_of(kinds), list_of(counts)};
}

} // namespace sennit::runtime
