#include "cli/io/exif.hpp"

#include <algorithm>

namespace sennit::io {
namespace {

constexpr uint64_t upright = 1;

uint64_t read_orientation(Bytes exif) {
  constexpr uint64_t orientation_tag = 0x0112;
  constexpr size_t entry_size = 12;
  const ByteOrder order = as_text(exif).starts_with("MM") ? ByteOrder::big : ByteOrder::little;
  const auto read = [&](size_t offset, size_t size) {
    return read_unsigned(exif, offset, size, order).value_or(0);
  };
  const size_t directory = read(4, 4);
  const size_t entries = read(directory, 2);
  for (size_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * entry_size;
    if (read(entry, 2) == orientation_tag) {
      return read(entry + 8, 2);
    }
  }
  return upright;
}

} // namespace

Image turn_upright(Image image, Bytes exif) {
  const uint64_t orientation = read_orientation(exif);
  if (orientation <= upright || orientation > 8) {
    return image;
  }
  // Orientations 5 to 8 are 1 to 4 after a transposition.
  const bool transpose = orientation > 4;
  const uint64_t mirroring = (orientation - 1) % 4;
  const bool mirror_x = mirroring == 1 || mirroring == 2;
  const bool mirror_y = mirroring >= 2;

  Image turned(transpose ? image.height() : image.width(),
               transpose ? image.width() : image.height(), image.channels());
  for (int64_t y = 0; y < turned.height(); ++y) {
    for (int64_t x = 0; x < turned.width(); ++x) {
      const int64_t across = mirror_x ? turned.width() - 1 - x : x;
      const int64_t down = mirror_y ? turned.height() - 1 - y : y;
      std::copy_n(transpose ? image.pixel(down, across) : image.pixel(across, down),
                  image.channels(), turned.pixel(x, y));
    }
  }
  return turned;
}

} // namespace sennit::io
