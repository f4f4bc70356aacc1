// Finds where each output lies in the input, and which elements around there it weighs.
#include "import/onnx/resampling.hpp"

#include "base/counted_vector.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sennit::import::onnx {
namespace {

template <typename Real>
Real position_of(int64_t index, const ResampledAxis& axis, Coordinates coordinates) {
  constexpr Real half = 0.5;
  const auto x = static_cast<Real>(index);
  const auto input = static_cast<Real>(axis.input);
  const auto output = static_cast<Real>(axis.output);
  const auto scale = static_cast<Real>(axis.scale);
  const auto start = static_cast<Real>(axis.region_start);
  const auto end = static_cast<Real>(axis.region_end);
  switch (coordinates) {
  case Coordinates::half_pixel:
    return (x + half) / scale - half;
  case Coordinates::half_pixel_symmetric:
    return static_cast<Real>(input / 2 * (1 - output / (scale * input)) + (x + 0.5) / scale - 0.5);
  case Coordinates::pytorch_half_pixel:
    return output > 1 ? (x + half) / scale - half : 0;
  case Coordinates::align_corners:
    return output > 1 ? x * (input - 1) / (output - 1) : 0;
  case Coordinates::asymmetric:
    return x / scale;
  case Coordinates::tf_half_pixel_for_nn:
    return (x + half) / scale;
  case Coordinates::tf_crop_and_resize:
    return output > 1 ? start * (input - 1) + x * (end - start) * (input - 1) / (output - 1)
                      : static_cast<Real>(0.5 * (start + end) * (input - 1));
  }
  fail_internal("unknown coordinates");
}

/// For a position that decides between two pixels. A scale such as 1/3 is not exact in a file, so
/// the side on which a whole position falls depends on each rounding. These are ONNX Runtime's, in
/// f32, except far along an axis, where f32 is too coarse.
double deciding_position(int64_t index, const ResampledAxis& axis, Coordinates coordinates) {
  constexpr int64_t longest = 1 << 22;
  return std::max(axis.input, axis.output) <= longest
             ? position_of<float>(index, axis, coordinates)
             : position_of<double>(index, axis, coordinates);
}

double round_position(double position, Rounding rounding, double scale) {
  // What ONNX Runtime takes for a tie.
  constexpr float nearly = 1e-6F;
  const bool is_tie = std::abs(position - std::floor(position) - 0.5) <= nearly;
  switch (rounding) {
  case Rounding::half_down:
    return is_tie ? std::floor(position) : std::round(position);
  case Rounding::half_up:
    return is_tie ? std::ceil(position) : std::round(position);
  case Rounding::down:
    return std::floor(position);
  case Rounding::up:
    return std::ceil(position);
  case Rounding::towards_original:
    return scale < 1 ? std::ceil(position) : std::floor(position);
  }
  fail_internal("unknown rounding");
}

double filter_weight(const Resampling& resampling, double distance) {
  if (resampling.filter == Filter::linear) {
    return std::max(0.0, 1 - distance);
  }
  // Keys' cubic, as the product of its roots.
  const double a = resampling.cubic_coefficient;
  if (distance <= 1) {
    return (distance - 1) * ((a + 2) * distance * distance - distance - 1);
  }
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

std::int32_t clamped_index(double index, const ResampledAxis& axis) {
  return static_cast<std::int32_t>(std::clamp(index, 0.0, static_cast<double>(axis.input - 1)));
}

/// One tap of weight 1 for each output.
ResamplingTables picking_tables(const Resampling& resampling, const ResampledAxis& axis) {
  limits::generated_elements.check(axis.output);
  ResamplingTables tables{Tensor(ElementType::i32, {axis.output, 1}),
                          Tensor(ElementType::f32, {axis.output, 1})};
  const std::span indices = tables.indices.values<std::int32_t>();
  for (int64_t i = 0; i < axis.output; ++i) {
    throw_if_stopped();
    const double position = deciding_position(i, axis, resampling.coordinates);
    indices[i] = clamped_index(round_position(position, resampling.rounding, axis.scale), axis);
  }
  std::ranges::fill(tables.weights.values<float>(), 1.0F);
  return tables;
}

ResamplingTables weighing_tables(const Resampling& resampling, const ResampledAxis& axis) {
  const double stretch = resampling.antialias ? std::max(1.0, 1 / axis.scale) : 1;
  const double reach = std::ceil((resampling.filter == Filter::linear ? 1 : 2) * stretch);
  require(reach < 0x1p31, "a scale of ", axis.scale, " is too small");
  const int64_t taps = 2 * static_cast<int64_t>(reach);
  limits::generated_elements.check(checked_multiply(axis.output, taps));
  ResamplingTables tables{Tensor(ElementType::i32, {axis.output, taps}),
                          Tensor(ElementType::f32, {axis.output, taps})};
  const std::span indices = tables.indices.values<std::int32_t>();
  const std::span weights = tables.weights.values<float>();
  CountedVector<double> row(taps);
  for (int64_t i = 0; i < axis.output; ++i) {
    const auto position = position_of<double>(i, axis, resampling.coordinates);
    for (int64_t tap = 0; tap < taps; ++tap) {
      throw_if_stopped();
      const double index = std::floor(position) - reach + 1 + static_cast<double>(tap);
      indices[i * taps + tap] = clamped_index(index, axis);
      const bool is_excluded = resampling.exclude_outside && indices[i * taps + tap] != index;
      row[tap] = is_excluded ? 0 : filter_weight(resampling, std::abs(index - position) / stretch);
    }
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (int64_t tap = 0; tap < taps; ++tap) {
      weights[i * taps + tap] = total == 0 ? 0 : static_cast<float>(row[tap] / total);
    }
  }
  return tables;
}

} // namespace

ResamplingTables make_tables(const Resampling& resampling, const ResampledAxis& axis) {
  if (axis.is_unchanged()) {
    return picking_tables({}, axis);
  }
  return resampling.filter == Filter::nearest ? picking_tables(resampling, axis)
                                              : weighing_tables(resampling, axis);
}

Tensor find_outside(const ResampledAxis& axis) {
  limits::generated_elements.check(axis.output);
  Tensor outside(ElementType::boolean, {axis.output});
  const std::span flags = outside.values<bool>();
  for (int64_t i = 0; i < axis.output; ++i) {
    throw_if_stopped();
    const double position = deciding_position(i, axis, Coordinates::tf_crop_and_resize);
    flags[i] = position < 0 || position > static_cast<double>(axis.input - 1);
  }
  return outside;
}

} // namespace sennit::import::onnx
