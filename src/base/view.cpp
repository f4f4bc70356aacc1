#include "base/view.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sennit {
namespace {

/// Appends an inner digit, keeping the list in its normal form.
void append(Factors& factors, Factor inner) {
  if (inner.extent == 1) {
    return;
  }
  if (!factors.empty() && factors.back().stride.always_equals(inner.extent * inner.stride)) {
    factors.back() = {factors.back().extent * inner.extent, inner.stride};
  } else {
    factors.push_back(inner);
  }
}

Factors flattened(const View& view) {
  Factors all;
  for (const Factors& axis : view.axes) {
    for (const Factor& factor : axis) {
      append(all, factor);
    }
  }
  return all;
}

void visit_offsets(std::span<const Factor> factors, int64_t offset,
                   const std::function<void(int64_t)>& visit) {
  if (factors.empty()) {
    visit(offset);
    return;
  }
  const int64_t stride = factors.front().stride;
  for (int64_t i = 0, extent = factors.front().extent; i < extent; ++i) {
    visit_offsets(factors.subspan(1), offset + i * stride, visit);
  }
}

/// It records no guard if one is a multiple of the other at every shape.
Size lesser(Size a, Size b) {
  if (b.is_always_multiple_of(a)) {
    return a;
  }
  return a.is_always_multiple_of(b) ? b : std::min(a, b);
}

/// The factors of elements [start, start + count) of an axis, if they form a lattice.
std::optional<Factors> slice_factors(const Factors& factors, Size start, Size count) {
  Factors kept;
  for (size_t i = factors.size(); i-- > 0;) {
    const Factor digit = factors[i];
    if (start % digit.extent + count <= digit.extent) {
      kept.push_back({count, digit.stride});
      break;
    }
    if (start % digit.extent != 0 || count % digit.extent != 0) {
      return std::nullopt;
    }
    kept.push_back(digit);
    start /= digit.extent;
    count /= digit.extent;
  }
  Factors result;
  std::for_each(kept.rbegin(), kept.rend(), [&](Factor digit) { append(result, digit); });
  return result;
}

} // namespace

Axes identity_order(size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), size_t{0});
  return order;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) {
    result[permutation[i]] = i;
  }
  return result;
}

View View::dense(const Sizes& shape) {
  return dense(shape, identity_order(shape.size()));
}

View View::dense(const Sizes& shape, const Axes& order) {
  View view{0, std::vector<Factors>(shape.size())};
  Size stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    append(view.axes[order[i]], {shape[order[i]], stride});
    stride *= shape[order[i]];
  }
  return view;
}

Size View::extent(size_t axis) const {
  Size product = 1;
  for (const Factor& factor : axes[axis]) {
    product *= factor.extent;
  }
  return product;
}

Sizes View::shape() const {
  Sizes extents(rank());
  for (size_t axis = 0; axis < rank(); ++axis) {
    extents[axis] = extent(axis);
  }
  return extents;
}

Size View::displacement(size_t axis, Size coordinate) const {
  Size sum = 0;
  for (size_t i = axes[axis].size(); i-- > 0 && !coordinate.always_equals(0);) {
    const Factor& digit = axes[axis][i];
    const Size outer = i == 0 ? Size(0) : coordinate / digit.extent;
    sum += (coordinate - outer * digit.extent) * digit.stride;
    coordinate = outer;
  }
  return sum;
}

bool View::is_dense() const {
  const Factors all = flattened(*this);
  return all.empty() || (all.size() == 1 && all[0].stride == 1);
}

bool View::is_open() const {
  return holds_open_size(*this);
}

View View::transposed(const Axes& permutation) const {
  return {offset, permuted(axes, permutation)};
}

View View::broadcast(const Sizes& shape) const {
  View view = *this;
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (axes[axis].empty()) {
      append(view.axes[axis], {shape[axis], 0});
    }
  }
  return view;
}

std::optional<View> View::reshaped(const Sizes& shape) const {
  if (volume(shape) == 0) {
    return dense(shape);
  }
  Factors rest = flattened(*this);
  View view{offset, std::vector<Factors>(shape.size())};
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (Size wanted = shape[axis]; wanted > 1;) {
      Factor& inner = rest.back();
      const Size taken = lesser(wanted, inner.extent);
      if (wanted % taken != 0 || inner.extent % taken != 0) {
        return std::nullopt;
      }
      view.axes[axis].insert(view.axes[axis].begin(), {taken, inner.stride});
      wanted /= taken;
      inner = {inner.extent / taken, inner.stride * taken};
      if (inner.extent == 1) {
        rest.pop_back();
      }
    }
  }
  return view;
}

std::optional<View> View::sliced(size_t axis, Size start, Size count, int64_t step) const {
  View view = *this;
  view.offset += count == 0 ? Size(0) : displacement(axis, start);
  if (count <= 1 || axes[axis].size() == 1) {
    view.axes[axis].clear();
    append(view.axes[axis], {count, count <= 1 ? Size(0) : this->step(axis) * step});
    return view;
  }
  std::optional<Factors> factors =
      step == 1 ? slice_factors(axes[axis], start, count) : std::nullopt;
  if (!factors) {
    return std::nullopt;
  }
  view.axes[axis] = std::move(*factors);
  return view;
}

void View::for_each_offset(const std::function<void(int64_t)>& visit) const {
  if (volume(shape()) != 0) {
    visit_offsets(flattened(*this), offset, visit);
  }
}

std::ostream& operator<<(std::ostream& out, const View& view) {
  std::vector<std::string> axes;
  for (const Factors& factors : view.axes) {
    std::vector<std::string> digits;
    for (const Factor& factor : factors) {
      digits.push_back(text(factor.extent, ':', factor.stride));
    }
    axes.push_back(digits.empty() ? "1" : join(digits, "*"));
  }
  return out << view.offset << "+[" << join(axes) << ']';
}

Tensor gather_view(const Tensor& storage, const View& view) {
  Tensor result(storage.element(), view.shape());
  const size_t size = size_of(storage.element());
  std::byte* next = result.data();
  view.for_each_offset([&](int64_t offset) {
    std::memcpy(next, storage.data() + offset * static_cast<int64_t>(size), size);
    next += size;
  });
  return result;
}

} // namespace sennit
