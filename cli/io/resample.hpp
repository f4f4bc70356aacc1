// Resizing pictures with a bilinear filter that widens as it shrinks, so that nothing aliases.
#pragma once

#include "cli/io/image.hpp"

namespace sennit::io {

/// A stretch of one axis, in pixels. Pixel `i` covers `i` to `i + 1`.
struct Interval {
  double start = 0;
  double length = 0;
};

/// The part of `image` that lies within `across` and `down`, at a new size.
Image resample(const Image& image, Interval across, Interval down, int64_t width, int64_t height);

} // namespace sennit::io
