#include "cli/io/resample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace sennit::io {
namespace {

/// The run of source pixels that make one new pixel, with weights that add up to 1.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

Taps triangle(double centre, double radius, int64_t extent) {
  Taps taps{std::max<int64_t>(0, std::llround(centre - radius)), {}};
  const int64_t end = std::min<int64_t>(extent, std::llround(centre + radius));
  double total = 0;
  for (int64_t i = taps.first; i < end; ++i) {
    const double distance = std::abs(static_cast<double>(i) + 0.5 - centre);
    total += taps.weights.emplace_back(static_cast<float>(std::max(0.0, 1 - distance / radius)));
  }
  for (float& weight : taps.weights) {
    weight = static_cast<float>(weight / total);
  }
  return taps;
}

/// Of each of `count` new pixels along an axis.
std::vector<Taps> taps_along(Interval part, int64_t count, int64_t extent) {
  const double step = part.length / static_cast<double>(count);
  std::vector<Taps> all;
  for (int64_t i = 0; i < count; ++i) {
    const double centre = part.start + (static_cast<double>(i) + 0.5) * step;
    all.push_back(triangle(centre, std::max(step, 1.0), extent));
  }
  return all;
}

/// Whole rows are contiguous, so this pass vectorizes. It comes first, while there is most to do.
void blend_rows(const Image& image, const Taps& rows, std::vector<float>& line) {
  std::ranges::fill(line, 0.0F);
  int64_t y = rows.first;
  for (const float weight : rows.weights) {
    const Image::Sample* samples = image.pixel(0, y++);
    for (size_t i = 0; i < line.size(); ++i) {
      line[i] += weight * static_cast<float>(samples[i]);
    }
  }
}

void blend_columns(const std::vector<float>& line, const std::vector<Taps>& columns,
                   int64_t channels, Image::Sample* result) {
  constexpr float brightest = std::numeric_limits<Image::Sample>::max();
  for (const Taps& taps : columns) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      // The half makes the truncation below round.
      float sum = 0.5F;
      int64_t x = taps.first;
      for (const float weight : taps.weights) {
        sum += weight * line[x++ * channels + channel];
      }
      *result++ = static_cast<Image::Sample>(std::min(sum, brightest));
    }
  }
}

} // namespace

Image resample(const Image& image, Interval across, Interval down, int64_t width, int64_t height) {
  Image result(width, height, image.channels());
  const std::vector<Taps> columns = taps_along(across, width, image.width());
  std::vector<float> line(image.width() * image.channels());
  int64_t y = 0;
  for (const Taps& rows : taps_along(down, height, image.height())) {
    blend_rows(image, rows, line);
    blend_columns(line, columns, image.channels(), result.pixel(0, y++));
  }
  return result;
}

} // namespace sennit::io
