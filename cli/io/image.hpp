// Decoded pictures.
#pragma once

#include "base/arithmetic.hpp"

#include <sennit/tensor.hpp>

#include <span>

namespace sennit::io {

/// Copies share their samples, as tensors do.
class Image {
public:
  using Sample = std::uint16_t;
  /// An 8-bit level times this is the same brightness as a sample: 255 becomes 65535.
  static constexpr int samples_per_level = 257;

  /// A black picture. Refuses a size that only a corrupt or hostile file would declare.
  Image(int64_t width, int64_t height, int64_t channels);

  int64_t width() const { return width_; }
  int64_t height() const { return height_; }
  /// 1 is grey, 2 grey and alpha, 3 RGB, and 4 RGB and alpha.
  int64_t channels() const { return channels_; }

  /// The channels of one pixel. The rest of its row follows, then the rows below.
  Sample* pixel(int64_t x, int64_t y) const {
    return reinterpret_cast<Sample*>(samples_.data()) + (y * width_ + x) * channels_;
  }
  std::span<const Sample> samples() const { return samples_.values<Sample>(); }

private:
  int64_t width_;
  int64_t height_;
  int64_t channels_;
  /// A tensor counts against the limit on memory, and a large one takes its pages only as they are
  /// written. So the header of a file that lacks its pixels costs nothing.
  Tensor samples_;
};

} // namespace sennit::io
