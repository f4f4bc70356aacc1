// Window arithmetic for convolutions and pools: extents, pads, dilation and `ceil_mode`.
#pragma once

#include "base/arithmetic.hpp"
#include "base/fields.hpp"
#include "base/size.hpp"

#include <vector>

namespace sennit::graph {

/// Along one axis, output i sees inputs i * stride - pad_before + tap * dilation.
struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  SENNIT_FIELDS(taps, stride, dilation, pad_before, pad_after)

  /// The inputs from the first tap to the last.
  int64_t span() const { return (taps - 1) * dilation + 1; }
  /// Whether output i sees input i and nothing else.
  bool is_pointwise() const { return taps == 1 && stride == 1 && !is_padded(); }
  bool is_padded() const { return pad_before != 0 || pad_after != 0; }
  /// Whether no window lies wholly before or after the input.
  bool always_sees_input() const { return pad_before < span() && pad_after < span(); }
  bool operator==(const WindowAxis&) const = default;
};

/// One entry per spatial axis.
using Window = std::vector<WindowAxis>;

/// The number of windows that fit. Throws an invalid-input error for a malformed window, and if
/// there are inputs but too few for one window.
Size output_extent(const WindowAxis& axis, Size input);

/// Pads so that there are ceil(input / stride) outputs. An odd pad goes after, or else before.
WindowAxis with_same_padding(WindowAxis axis, Size input, bool odd_pad_after);

/// Grows `pad_after` for a last, partial window. Drops a last window that starts past the input.
WindowAxis with_ceil_mode(WindowAxis axis, Size input);
/// Pads an input that falls short of one window by less than a stride.
WindowAxis with_partial_window(WindowAxis axis, Size input);

/// The input that a tap of window `output` sees, which is out of range in the padding.
inline int64_t input_position(const WindowAxis& axis, int64_t output, int64_t tap) {
  return output * axis.stride - axis.pad_before + tap * axis.dilation;
}

/// How many taps of window `output` fall before input `position`.
int64_t taps_before(const WindowAxis& axis, int64_t output, int64_t position);

/// How many taps of window `output` fall on inputs [begin, end), which may include padding.
int64_t taps_within(const WindowAxis& axis, int64_t output, int64_t begin, int64_t end);

} // namespace sennit::graph
