// Window arithmetic. Its numbers come from files, so every step that could overflow is checked.
#include "graph/window.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

/// For any `value`, and without overflow.
Size ceiling_of_quotient(Size value, int64_t divisor) {
  return value > 0 ? (value - 1) / divisor + 1 : value / divisor;
}

/// How far the first window can move within the padded input; negative if it does not fit.
Size room_to_slide(const WindowAxis& axis, Size input) {
  require(axis.taps > 0 && axis.stride > 0 && axis.dilation > 0,
          "expected a window's size, stride and dilation to be positive, got ", axis.taps, ", ",
          axis.stride, " and ", axis.dilation);
  require(axis.pad_before >= 0 && axis.pad_after >= 0, "expected pads of 0 or more, got ",
          axis.pad_before, " and ", axis.pad_after);
  const int64_t span = checked_add(checked_multiply(axis.taps - 1, axis.dilation), 1);
  return checked_add(checked_add(input, axis.pad_before), axis.pad_after) - span;
}

} // namespace

Size output_extent(const WindowAxis& axis, Size input) {
  const Size room = room_to_slide(axis, input);
  require(room >= 0 || input == 0, "a window that spans ", axis.span(),
          " does not fit an extent of ", input, " with pads of ", axis.pad_before, " and ",
          axis.pad_after);
  limits::window_reach.check(
      std::max({axis.span(), axis.dilation, axis.stride, axis.pad_before, axis.pad_after}));
  return room < 0 ? Size(0) : room / axis.stride + 1;
}

WindowAxis with_same_padding(WindowAxis axis, Size input, bool odd_pad_after) {
  axis.pad_before = 0;
  axis.pad_after = 0;
  const Size room = room_to_slide(axis, input);
  const Size last_start = (ceiling_of_quotient(input, axis.stride) - 1) * axis.stride;
  const int64_t total = max(last_start - room, 0).guarded();
  axis.pad_before = odd_pad_after ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
  return axis;
}

WindowAxis with_ceil_mode(WindowAxis axis, Size input) {
  const Size room = room_to_slide(axis, input);
  const Size last_start = checked_multiply(ceiling_of_quotient(room, axis.stride), axis.stride);
  if (last_start < input + axis.pad_before) {
    axis.pad_after = checked_add(axis.pad_after, (last_start - room).guarded());
  } else if (last_start == room) {
    // This window fits as it is, but wholly in the padding.
    --axis.pad_after;
  }
  return axis;
}

WindowAxis with_partial_window(WindowAxis axis, Size input) {
  if (const Size room = room_to_slide(axis, input); room < 0 && room > -axis.stride && input > 0) {
    axis.pad_after = checked_add(axis.pad_after, (-room).guarded());
  }
  return axis;
}

int64_t taps_before(const WindowAxis& axis, int64_t output, int64_t position) {
  const int64_t distance = checked_add(position, -input_position(axis, output, 0));
  return std::clamp<int64_t>(ceiling_of_quotient(distance, axis.dilation), 0, axis.taps);
}

int64_t taps_within(const WindowAxis& axis, int64_t output, int64_t begin, int64_t end) {
  return std::max<int64_t>(taps_before(axis, output, end) - taps_before(axis, output, begin), 0);
}

} // namespace sennit::graph
