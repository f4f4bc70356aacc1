// Views: where each element of a tensor lies in a buffer.
#pragma once

#include "base/arithmetic.hpp"
#include "base/fields.hpp"
#include "base/size.hpp"

#include <sennit/tensor.hpp>

#include <functional>
#include <iosfwd>
#include <optional>
#include <vector>

namespace sennit {

/// A list of axes, such as a permutation.
using Axes = std::vector<size_t>;

/// 0, 1, ... `rank` - 1.
Axes identity_order(size_t rank);
Axes inverse(const Axes& permutation);

template <typename List>
List permuted(const List& items, const Axes& permutation) {
  List result;
  result.reserve(permutation.size());
  for (const size_t axis : permutation) {
    result.push_back(items[axis]);
  }
  return result;
}

/// One digit of a coordinate. The stride counts elements, and may be zero or negative.
struct Factor {
  Size extent = 1;
  Size stride = 0;

  SENNIT_FIELDS(extent, stride)
  /// At every shape, so it records no guard.
  bool operator==(const Factor& other) const {
    return extent.always_equals(other.extent) && stride.always_equals(other.stride);
  }
};

/// The digits of one axis, outermost first. One factor is a plain stride. Two make a blocked axis
/// or a flattened map. An axis of extent 1 has none, and no two neighbours could be merged.
using Factors = std::vector<Factor>;

struct View {
  Size offset = 0;
  std::vector<Factors> axes;
  SENNIT_FIELDS(offset, axes)

  /// Row-major.
  static View dense(const Sizes& shape);
  /// Without gaps, with `order` listing the axes from the outermost in memory to the innermost.
  static View dense(const Sizes& shape, const Axes& order);

  size_t rank() const { return axes.size(); }
  Size extent(size_t axis) const;
  Sizes shape() const;
  /// The distance from element 0 of the axis to element 1, and 0 if there is only one.
  Size step(size_t axis) const { return axes[axis].empty() ? Size(0) : axes[axis].back().stride; }
  /// What `coordinate` on one axis adds to the offset.
  Size displacement(size_t axis, Size coordinate) const;
  /// Whether the elements lie in row-major order without gaps.
  bool is_dense() const;
  bool is_open() const;

  /// Axis `i` of the result is axis `permutation[i]` of this.
  View transposed(const Axes& permutation) const;
  /// Repeats axes of extent 1. The rank stays.
  View broadcast(const Sizes& shape) const;
  /// Fails when the new axes would cut through a factor.
  std::optional<View> reshaped(const Sizes& shape) const;
  /// Takes `count` elements from `start` on. Fails when they cut through a factor.
  std::optional<View> sliced(size_t axis, Size start, Size count, int64_t step = 1) const;

  /// Visits the offset of every element, in row-major order.
  void for_each_offset(const std::function<void(int64_t)>& visit) const;

  bool operator==(const View&) const = default;
};

/// Prints "16+[2:96, 3:32*16:1]": the offset, and each axis's extent:stride factors.
std::ostream& operator<<(std::ostream& out, const View& view);

/// The elements that `view` picks from `storage`, in a new tensor.
Tensor gather_view(const Tensor& storage, const View& view);

} // namespace sennit
