#include "cli/io/resample.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace sennit::io {
namespace {

/// The run of source pixels that make one new pixel, with weights that add up to 1.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
};

Taps triangle(double centre, double radius, int64_t extent) {
  Taps taps{std::max<int64_t>(0, std::llround(centre - radius)), {}};
  const int64_t end = std::min<int64_t>(extent, std::llround(centre + radius));
  double total = 0;
  for (int64_t i = taps.first; i < end; ++i) {
    const double distance = std::abs(static_cast<double>(i) + 0.5 - centre);
    total += taps.weights.emplace_back(std::max(0.0, 1 - distance / radius));
  }
  for (double& weight : taps.weights) {
    weight /= total;
  }
  return taps;
}

/// Resamples the rows and writes them as columns, so that two passes do both axes.
Image resample_rows_into_columns(const Image& image, Interval part, int64_t count) {
  Image result(image.height(), count, image.channels());
  const double step = part.length / static_cast<double>(count);
  for (int64_t i = 0; i < count; ++i) {
    const double centre = part.start + (static_cast<double>(i) + 0.5) * step;
    const Taps taps = triangle(centre, std::max(step, 1.0), image.width());
    for (int64_t y = 0; y < image.height(); ++y) {
      for (int64_t channel = 0; channel < image.channels(); ++channel) {
        double sum = 0;
        int64_t x = taps.first;
        for (const double weight : taps.weights) {
          sum += weight * image.pixel(x++, y)[channel];
        }
        result.pixel(y, i)[channel] = static_cast<Image::Sample>(std::lround(sum));
      }
    }
  }
  return result;
}

} // namespace

Image resample(const Image& image, Interval across, Interval down, int64_t width, int64_t height) {
  return resample_rows_into_columns(resample_rows_into_columns(image, across, width), down, height);
}

} // namespace sennit::io
