// Splits axes into the digits that several views have in common, and drops those of stride 0.
#include "graph/repeats.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace sennit::graph {
namespace {

/// Outermost first. The axis stays whole if the views split it in ways that do not nest.
Sizes common_digits(const std::vector<View>& views, size_t axis, Size extent) {
  std::set<Size, std::greater<>> place_values{1};
  for (const View& view : views) {
    Size place_value = extent;
    for (const Factor& factor : view.axes[axis]) {
      place_value /= factor.extent;
      place_values.insert(place_value);
    }
  }
  Sizes digits;
  Size outer = extent;
  for (const Size place_value : place_values) {
    if (outer % place_value != 0) {
      return {extent};
    }
    digits.push_back(outer / place_value);
    outer = place_value;
  }
  return digits;
}

View split_into(const View& view, const Sizes& digits) {
  std::optional<View> split = view.reshaped(digits);
  if (!split) {
    fail_internal("cannot split the view ", view, " into ", digits);
  }
  return std::move(*split);
}

} // namespace

Repeats Repeats::of(const std::vector<View>& views, const Sizes& shape) {
  if (volume(shape) == 0) {
    return {shape, shape, shape};
  }
  Repeats repeats{shape, {}, {}};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Sizes digits = common_digits(views, axis, shape[axis]);
    repeats.digits.insert(repeats.digits.end(), digits.begin(), digits.end());
  }
  repeats.distinct.assign(repeats.digits.size(), 1);
  for (const View& view : views) {
    const View split = split_into(view, repeats.digits);
    for (size_t digit = 0; digit < split.rank(); ++digit) {
      if (std::ranges::any_of(split.axes[digit], [](Factor each) { return each.stride != 0; })) {
        repeats.distinct[digit] = repeats.digits[digit];
      }
    }
  }
  return repeats;
}

View Repeats::removed_from(const View& view) const {
  View split = split_into(view, digits);
  for (size_t digit = 0; digit < digits.size(); ++digit) {
    if (distinct[digit] == 1) {
      split.axes[digit].clear();
    }
  }
  return split;
}

std::optional<View> Repeats::restored() const {
  return View::dense(distinct).broadcast(digits).reshaped(shape);
}

} // namespace sennit::graph
