// Finds where each output lies in the input, and which elements around there it weighs. The tables
// are maps, which fold unless a size is open.
#include "import/onnx/resampling.hpp"

#include "base/limits.hpp"
#include "ops/tensors.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::onnx {
namespace {

using namespace ops;
using enum ElementType;

/// The numbers of one output on one axis, in code.
struct Place {
  Expr index;
  Expr input;
  Expr output;
  Expr scale;
};

/// Computes in `real`.
Expr position_of(const Place& place, const ResampledAxis& axis, Coordinates coordinates,
                 ElementType real) {
  const Expr x = convert(place.index, real);
  const Expr input = convert(place.input, real);
  const Expr output = convert(place.output, real);
  const Expr scale = convert(place.scale, real);
  const Expr start = x.builder->as({real}, axis.region_start);
  const Expr end = x.builder->as({real}, axis.region_end);
  const auto wide = [](Expr value) { return convert(value, f64); };
  switch (coordinates) {
  case Coordinates::half_pixel:
    return (x + 0.5) / scale - 0.5;
  case Coordinates::half_pixel_symmetric:
    return convert(wide(input / 2 * (1 - output / (scale * input))) +
                       (wide(x) + 0.5) / wide(scale) - 0.5,
                   real);
  case Coordinates::pytorch_half_pixel:
    return select(output > 1, (x + 0.5) / scale - 0.5, 0);
  case Coordinates::align_corners:
    return select(output > 1, x * (input - 1) / (output - 1), 0);
  case Coordinates::asymmetric:
    return x / scale;
  case Coordinates::tf_half_pixel_for_nn:
    return (x + 0.5) / scale;
  case Coordinates::tf_crop_and_resize:
    return select(output > 1, start * (input - 1) + x * (end - start) * (input - 1) / (output - 1),
                  convert(0.5 * wide(start + end) * wide(input - 1), real));
  }
  fail_internal("unknown coordinates");
}

/// For a position that decides between two pixels. A scale such as 1/3 is not exact in a file, so
/// the side on which a whole position falls depends on each rounding. These are ONNX Runtime's, in
/// f32, except far along an axis, where f32 is too coarse.
Expr deciding_position(const Place& place, const ResampledAxis& axis, Coordinates coordinates) {
  constexpr int64_t longest = 1 << 22;
  return convert(position_of(place, axis, coordinates,
                             axis.input <= longest && axis.output <= longest ? f32 : f64),
                 f64);
}

Expr round_position(Expr position, Rounding rounding, Expr scale) {
  // What ONNX Runtime takes for a tie.
  constexpr float nearly = 1e-6F;
  const Expr is_tie = absolute(position - floor(position) - 0.5) <= nearly;
  switch (rounding) {
  case Rounding::half_down:
    return select(is_tie, floor(position), round_even(position));
  case Rounding::half_up:
    return select(is_tie, ceiling(position), round_even(position));
  case Rounding::down:
    return floor(position);
  case Rounding::up:
    return ceiling(position);
  case Rounding::towards_original:
    return select(scale < 1, ceiling(position), floor(position));
  }
  fail_internal("unknown rounding");
}

Expr filter_weight(const Resampling& resampling, Expr distance) {
  if (resampling.filter == Filter::linear) {
    return maximum(1 - distance, 0);
  }
  // Keys' cubic, as the product of its roots.
  const double a = resampling.cubic_coefficient;
  return select(distance <= 1, (distance - 1) * ((a + 2) * distance * distance - distance - 1),
                select(distance < 2, a * (distance - 1) * (distance - 2) * (distance - 2), 0));
}

Expr clamped_index(Expr index, const Place& place) {
  return convert(minimum(maximum(index, 0), convert(place.input - 1, f64)), i32);
}

/// A table of [outputs, taps]. `code` gets the number of the tap too, as f64.
NodeId tabulate(Builder& builder, const char* name, const ResampledAxis& axis, int64_t taps,
                const std::function<Expr(const Place&, Expr tap)>& code) {
  limits::generated_elements.check(checked_multiply(axis.output, taps));
  const NodeIds operands{positions(builder, axis.output, 2, i32), builder.size(axis.input),
                         builder.size(axis.output), positions(builder, taps, 1, i32)};
  return builder.map(name, operands, [&](const Exprs& x) {
    const Expr scale =
        axis.scale ? x[0].builder->as({f64}, *axis.scale) : convert(x[2], f64) / convert(x[1], f64);
    return code({x[0], x[1], x[2], scale}, convert(x[3], f64));
  });
}

NodeId nearest_indices(Builder& builder, const Resampling& resampling, const ResampledAxis& axis) {
  return tabulate(builder, "nearest", axis, 1, [&](const Place& place, Expr) {
    const Expr position = deciding_position(place, axis, resampling.coordinates);
    return clamped_index(round_position(position, resampling.rounding, place.scale), place);
  });
}

/// How often each input is taken in turn, if it is so for an axis of any extent. Where positions
/// depend on the scale alone, a short axis tells.
std::optional<int64_t> even_repeats(Builder& builder, const Resampling& resampling,
                                    const ResampledAxis& axis) {
  constexpr int64_t sample = 3;
  constexpr double most_repeats = 64;
  // Further along, f32 could put a position on the other side of a tie.
  constexpr int64_t longest = 1 << 20;
  const double scale = axis.scale.value_or(0);
  if (scale < 1 || scale > most_repeats || scale != std::floor(scale) ||
      resampling.coordinates == Coordinates::align_corners ||
      resampling.coordinates == Coordinates::tf_crop_and_resize) {
    return std::nullopt;
  }
  const auto repeats = static_cast<int64_t>(scale);
  const Tensor taken =
      builder.value(nearest_indices(builder, resampling, {sample, sample * repeats, scale}))
          .value();
  int64_t next = 0;
  const bool is_even = std::ranges::all_of(
      taken.values<int32_t>(), [&](int32_t index) { return index == next++ / repeats; });
  return is_even && axis.output == axis.input * repeats && axis.output <= longest
             ? std::optional(repeats)
             : std::nullopt;
}

/// One tap of weight 1 for each output.
ResamplingTables picking_tables(Builder& builder, const Resampling& resampling,
                                const ResampledAxis& axis) {
  const NodeId ones = filled(builder, f32, 1, {axis.output, 1});
  // Passes recognize this form, as they do a constant table.
  if (const auto repeats =
          axis.output.is_open() ? even_repeats(builder, resampling, axis) : std::nullopt) {
    const NodeId spread =
        builder.broadcast(positions(builder, axis.input, 2, i32), {axis.input, *repeats});
    return {builder.reshape(spread, {axis.output, 1}), ones};
  }
  return {nearest_indices(builder, resampling, axis), ones};
}

ResamplingTables weighing_tables(Builder& builder, const Resampling& resampling,
                                 const ResampledAxis& axis) {
  double stretch = 1;
  if (resampling.antialias) {
    stretch = std::max(
        1.0, 1 / (axis.scale ? *axis.scale
                             : static_cast<double>(axis.output) / static_cast<double>(axis.input)));
  }
  const double reach = std::ceil((resampling.filter == Filter::linear ? 1 : 2) * stretch);
  require(reach < 0x1p31, "a scale of ", axis.scale.value_or(1 / stretch), " is too small");
  const int64_t taps = 2 * static_cast<int64_t>(reach);
  const auto index_of = [&](Expr position, Expr tap) { return floor(position) - reach + 1 + tap; };
  const NodeId indices =
      tabulate(builder, "tap_index", axis, taps, [&](const Place& place, Expr tap) {
        return clamped_index(index_of(position_of(place, axis, resampling.coordinates, f64), tap),
                             place);
      });
  const NodeId weights =
      tabulate(builder, "tap_weight", axis, taps, [&](const Place& place, Expr tap) {
        const Expr position = position_of(place, axis, resampling.coordinates, f64);
        const Expr index = index_of(position, tap);
        const Expr weight = filter_weight(resampling, absolute(index - position) / stretch);
        return resampling.exclude_outside
                   ? select(equal(convert(clamped_index(index, place), f64), index), weight, 0)
                   : weight;
      });
  const NodeId totals = builder.reduce(weights, {1}, graph::Reducer::sum);
  return {indices, builder.map("tap_share", {weights, totals}, [](const Exprs& x) {
            return convert(select(equal(x[1], 0), 0, x[0] / x[1]), f32);
          })};
}

} // namespace

ResamplingTables make_tables(Builder& builder, const Resampling& resampling,
                             const ResampledAxis& axis) {
  if (axis.is_unchanged()) {
    return {positions(builder, axis.output, 2, i32), filled(builder, f32, 1, {axis.output, 1})};
  }
  return resampling.filter == Filter::nearest ? picking_tables(builder, resampling, axis)
                                              : weighing_tables(builder, resampling, axis);
}

NodeId find_outside(Builder& builder, const ResampledAxis& axis) {
  return tabulate(builder, "is_outside", axis, 1, [&](const Place& place, Expr) {
    const Expr position = deciding_position(place, axis, Coordinates::tf_crop_and_resize);
    return (position < 0) | (position > convert(place.input - 1, f64));
  });
}

} // namespace sennit::import::onnx
