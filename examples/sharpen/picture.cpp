#include "picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace sharpen {
namespace {

using Colour = std::array<double, 3>;

constexpr double turn = 2 * std::numbers::pi;
constexpr std::array<Colour, 3> rope_colours{
    {{0.86, 0.36, 0.24}, {0.90, 0.72, 0.32}, {0.24, 0.62, 0.68}}};
constexpr Colour paper{0.10, 0.13, 0.20};
constexpr Colour ruling{0.19, 0.24, 0.34};

// In pixels.
constexpr double wavelength = 720;
constexpr double swing = 130;
constexpr double rope_radius = 56;
constexpr double fibre_spacing = 9;
constexpr std::int64_t ruling_spacing = 24;

/// `y` counts from the picture's middle.
Colour paint(std::int64_t x, std::int64_t y) {
  Colour colour = x % ruling_spacing == 0 || y % ruling_spacing == 0 ? ruling : paper;
  double nearest = -HUGE_VAL;
  for (std::size_t rope = 0; rope < rope_colours.size(); ++rope) {
    const double phase =
        turn * (static_cast<double>(x) / wavelength + static_cast<double>(rope) / 3);
    const double slope = swing * turn / wavelength * std::cos(phase);
    const double across = (static_cast<double>(y) - swing * std::sin(phase)) / std::hypot(1, slope);
    // Each rope rises and dives twice in a swing, which is what makes three of them a braid.
    const double depth = std::sin(2 * phase);
    if (std::abs(across) >= rope_radius || depth <= nearest) {
      continue;
    }
    nearest = depth;
    const double roundness = std::sqrt(1 - std::pow(across / rope_radius, 2));
    const double twist = across + 0.35 * static_cast<double>(x) + 14 * roundness;
    const double groove = std::cos(turn * twist / fibre_spacing) > 0.5 ? 0.68 : 1;
    const double light = (0.4 + 0.6 * roundness) * (0.85 + 0.15 * depth) * groove;
    std::ranges::transform(rope_colours[rope], colour.begin(),
                           [light](double level) { return level * light; });
  }
  return colour;
}

/// Blurs with a binomial filter between the elements that lie `stride` apart.
void soften(std::span<float> values, std::int64_t stride) {
  constexpr std::array<float, 5> weights{1, 4, 6, 4, 1};
  const std::vector<float> sharp(values.begin(), values.end());
  for (std::int64_t i = 2 * stride; i + 2 * stride < std::ssize(values); ++i) {
    values[i] = 0;
    for (std::int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      values[i] += weights[tap] / 16 * sharp[i + (tap - 2) * stride];
    }
  }
}

} // namespace

sennit::Tensor paint_soft_picture(std::int64_t rows, std::int64_t columns) {
  sennit::Tensor picture(sennit::ElementType::f32, {1, rows, columns, 3});
  auto next = picture.values<float>().begin();
  for (std::int64_t y = 0; y < rows; ++y) {
    for (std::int64_t x = 0; x < columns; ++x) {
      next = std::ranges::copy(paint(x, y - rows / 2), next).out;
    }
  }
  for (std::int64_t y = 0; y < rows; ++y) {
    soften(picture.values<float>().subspan(y * columns * 3, columns * 3), 3);
  }
  soften(picture.values<float>(), 3 * columns);
  return picture;
}

} // namespace sharpen
