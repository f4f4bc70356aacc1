#include "cli/io/image.hpp"

#include "base/error.hpp"

namespace sennit::io {

Image::Image(int64_t width, int64_t height, int64_t channels)
    : width_(width), height_(height), channels_(channels) {
  constexpr int64_t most_pixels = int64_t{1} << 28;
  require(width > 0 && height > 0 && checked_multiply(width, height) <= most_pixels,
          "expected a picture of 1 to ", most_pixels, " pixels, found ", width, 'x', height);
  samples_ = Tensor(ElementType::u16, {height, width, channels});
}

} // namespace sennit::io
