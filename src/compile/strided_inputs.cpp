#include "compile/strided_inputs.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sennit::pipeline {
namespace {

using graph::NodeId;
using graph::NodeIds;

/// These keep a parent far from the limits on a tensor, which the input itself need not be near.
constexpr int64_t most_parent_bytes = int64_t{1} << 31;
constexpr size_t most_axes = 16;

/// How an input lies in its parent.
struct Placement {
  Shape shape;
  /// Has an axis for each of the input's that moves, the widest stride first, and one for the gap
  /// after each element.
  Shape parent;
  /// For each of the parent's axes but the last: the input's axis, and its step along the parent's.
  std::vector<size_t> axes;
  std::vector<int64_t> steps;
  /// From the input's first element to its lowest address, and from there to its end.
  int64_t byte_offset = 0;
  int64_t byte_span = 0;

  bool has_gaps() const {
    int64_t used = 1;
    for (const size_t axis : axes) {
      used *= shape[axis];
    }
    return used != element_count(parent);
  }

  /// Without gaps, the parent has the input's extents. Sets those of open axes in `shape` and in
  /// `parent` to 0, so that no plan depends on them here, and returns the parent's open axes.
  OpenAxes leave_open(OpenAxes declared) {
    OpenAxes open = 0;
    for (size_t i = has_gaps() ? 0 : axes.size(); i-- > 0;) {
      if ((declared >> axes[i] & 1U) != 0) {
        open |= OpenAxes{1} << i;
        shape[axes[i]] = parent[i] = 0;
      }
    }
    return open;
  }

  std::string key() const { return text(shape, parent, join(axes), ';', join(steps), ';'); }
};

/// Absent if elements overlap, as those of sliding windows do, or lie off their own grid.
std::optional<Placement> place(const StridedTensor& input) {
  const Shape& shape = input.type.shape;
  const auto size = static_cast<int64_t>(size_of(input.type.element));
  Placement placement{.shape = shape, .byte_span = size};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = input.byte_strides[axis];
    if (shape[axis] == 1 || stride == 0) {
      continue;
    }
    const int64_t widest = most_parent_bytes / shape[axis];
    if (stride % size != 0 || stride > widest || stride < -widest) {
      return std::nullopt;
    }
    placement.axes.push_back(axis);
    placement.byte_offset += std::min<int64_t>(stride, 0) * (shape[axis] - 1);
    placement.byte_span += std::abs(stride) * (shape[axis] - 1);
  }
  std::ranges::sort(placement.axes, std::greater{},
                    [&](size_t axis) { return std::abs(input.byte_strides[axis]); });

  // The parent's strides must divide one another and the input's.
  int64_t outer_stride = 0;
  for (const size_t axis : placement.axes) {
    const int64_t stride = std::gcd(outer_stride, input.byte_strides[axis]);
    const int64_t extent = outer_stride == 0 ? shape[axis] : outer_stride / stride;
    const int64_t step = input.byte_strides[axis] / stride;
    if (std::abs(step) * (shape[axis] - 1) >= extent) {
      return std::nullopt;
    }
    placement.parent.push_back(extent);
    placement.steps.push_back(step);
    outer_stride = stride;
  }
  placement.parent.push_back(std::max<int64_t>(outer_stride / size, 1));
  return placement;
}

NodeId lower_view(graph::Builder& builder, NodeId node, const Placement& placement) {
  const size_t moving = placement.axes.size();
  Sizes shape = placement.shape;
  Sizes unrepeated(shape.size(), 1);
  for (size_t i = 0; i < moving; ++i) {
    Size& count = shape[placement.axes[i]];
    count = count == 0 ? builder.shape(node)[i] : count;
    const int64_t step = placement.steps[i];
    node = builder.slice(node, i, step < 0 ? -step * (count - 1) : Size(0), count, step);
    unrepeated[placement.axes[i]] = count;
  }
  node = builder.slice(node, moving, 0, 1);
  Axes order(moving + 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order.begin(), order.end() - 1, {},
                    [&](size_t i) { return placement.axes[i]; });
  return builder.broadcast(builder.reshape(builder.transpose(node, order), unrepeated), shape);
}

graph::Body behind_views(const graph::Body& entry,
                         std::vector<std::pair<size_t, Placement>> placements) {
  std::string key = entry.identity.hex();
  for (const auto& [position, placement] : placements) {
    key += text(position, ':', placement.key());
  }
  graph::Body viewing = entry;
  viewing.identity = Digest::of(key);
  viewing.lower = [lower = entry.lower, views = std::move(placements)](graph::Builder& builder,
                                                                       NodeIds inputs) {
    for (const auto& [position, placement] : views) {
      builder.set_name(builder[inputs[position]].name);
      inputs[position] = lower_view(builder, inputs[position], placement);
    }
    return lower(builder, inputs);
  };
  return viewing;
}

} // namespace

ViewedInputs InputViewer::view(const graph::Body& entry, std::span<const StridedTensor> inputs,
                               std::vector<OpenAxes> open_axes, bool may_view) {
  ViewedInputs viewed{.entry = entry, .open_axes = std::move(open_axes)};
  viewed.open_axes.resize(inputs.size());
  std::vector<std::pair<size_t, Placement>> placements;
  for (const StridedTensor& input : inputs) {
    const auto& [type, data, strides] = input;
    const Tensor first = Tensor::borrow(type, const_cast<void*>(data));
    const bool is_candidate = may_view && type.bytes() >= least_bytes &&
                              strides.size() == type.shape.size() && strides.size() <= most_axes;
    std::optional<Placement> placement = is_candidate ? place(input) : std::nullopt;
    if (!placement || (placement->has_gaps() && !admit(Digest::of(placement->key())))) {
      viewed.parents.push_back(strides.empty() ? first : copy_strided(type, data, strides));
      viewed.footprints.push_back(viewed.parents.back());
      continue;
    }
    std::byte* const lowest = first.data() + placement->byte_offset;
    viewed.footprints.push_back(Tensor::borrow({ElementType::u8, {placement->byte_span}}, lowest));
    viewed.parents.push_back(Tensor::borrow({type.element, placement->parent}, lowest));
    OpenAxes& open = viewed.open_axes[viewed.parents.size() - 1];
    open = placement->leave_open(open);
    placements.emplace_back(viewed.parents.size() - 1, std::move(*placement));
  }
  if (!placements.empty()) {
    viewed.entry = behind_views(entry, std::move(placements));
  }
  return viewed;
}

bool InputViewer::admit(const Digest& layout) {
  const std::scoped_lock lock(mutex_);
  if (layouts_with_gaps_.size() < most_layouts_with_gaps) {
    layouts_with_gaps_.insert(layout);
  }
  return layouts_with_gaps_.contains(layout);
}

} // namespace sennit::pipeline
