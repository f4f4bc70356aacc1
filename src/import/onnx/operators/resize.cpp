// Resize and Upsample of any axes, two at a time.
#include "import/onnx/operators.hpp"
#include "import/onnx/resampling.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::onnx {
namespace {

using ResampledAxes = std::vector<ResampledAxis>;
using Reals = std::vector<double>;

/// The tables hold 32-bit indices.
constexpr int64_t extent_limit = int64_t{1} << 31;

Filter read_filter(Call& call) {
  return call.choice<Filter>("mode", {{"nearest", Filter::nearest},
                                      {"linear", Filter::linear},
                                      {"bilinear", Filter::linear},
                                      {"cubic", Filter::cubic}});
}

Resampling read_resampling(Call& call) {
  using enum Coordinates;
  return {
      .filter = read_filter(call),
      .coordinates = call.choice<Coordinates>("coordinate_transformation_mode",
                                              {{"half_pixel", half_pixel},
                                               {"half_pixel_symmetric", half_pixel_symmetric},
                                               {"pytorch_half_pixel", pytorch_half_pixel},
                                               {"align_corners", align_corners},
                                               {"asymmetric", asymmetric},
                                               {"tf_half_pixel_for_nn", tf_half_pixel_for_nn},
                                               {"tf_crop_and_resize", tf_crop_and_resize}}),
      .rounding =
          call.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::half_down},
                                                 {"round_prefer_ceil", Rounding::half_up},
                                                 {"floor", Rounding::down},
                                                 {"ceil", Rounding::up}}),
      .cubic_coefficient = call.real("cubic_coeff_a", -0.75F),
      .exclude_outside = call.flag("exclude_outside"),
      .antialias = call.flag("antialias"),
  };
}

/// Empty if the input is left out.
Reals reals_input(Call& call, size_t index) {
  Reals reals;
  for (const Scalar& scalar : call.list_input(index).value_or(std::vector<Scalar>())) {
    reals.push_back(scalar.to_double());
  }
  return reals;
}

ResampledAxes unchanged_axes(Call& call) {
  ResampledAxes axes;
  for (const Size extent : call.builder().shape(call.input(0))) {
    axes.push_back({.input = extent, .output = extent});
  }
  return axes;
}

/// `output` is a size, or a real number of any magnitude.
void set_output(ResampledAxis& axis, std::optional<double> scale, auto output) {
  require(output >= 0 && output < extent_limit && axis.input < extent_limit &&
              (axis.input > 0 || output == 0),
          "cannot resize an extent of ", axis.input, " to ", output);
  axis.scale = scale;
  axis.output =
      static_cast<std::conditional_t<std::is_same_v<decltype(output), Size>, Size, int64_t>>(
          output);
}

/// Nothing unless the product in f32 is sure to round down to what the exact one does. So it is for
/// a scale that is a short binary fraction, or a reciprocal that has not been rounded down much.
std::optional<Size> scale_exactly(Size input, double scale) {
  constexpr int64_t most = 256;
  constexpr double largest_factor = 65536;
  if (const double divisor = std::round(1 / scale);
      divisor > 1 && divisor <= largest_factor && scale * divisor > 1 - 0x1p-25 &&
      scale * divisor <= 1 + 0x1p-24 && input < 1 << 22) {
    return input / static_cast<int64_t>(divisor);
  }
  for (int64_t divisor = 1; divisor <= most && scale <= largest_factor; divisor *= 2) {
    if (const double factor = scale * static_cast<double>(divisor); factor == std::floor(factor)) {
      const Size product = input * static_cast<int64_t>(factor);
      return scale == 1 || product <= 1 << 24 ? std::optional(product / divisor) : std::nullopt;
    }
  }
  return std::nullopt;
}

void apply_region(ResampledAxes& axes, const Axes& chosen, const Reals& region) {
  require_length("roi", region.size(), 2 * chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    ResampledAxis& axis = axes[chosen[i]];
    axis.region_start = region[i];
    axis.region_end = region[chosen.size() + i];
    require(std::isfinite(static_cast<float>(axis.region_end - axis.region_start)),
            "'roi' is not finite");
  }
}

void apply_scales(ResampledAxes& axes, const Axes& chosen, const Reals& scales) {
  require_length("scales", scales.size(), chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    require(scales[i] > 0, "'scales' holds ", scales[i], ", expected a positive number");
    ResampledAxis& axis = axes[chosen[i]];
    // In f32, as exporters compute it: 10 * 0.7f is 7 there, and a little less in f64. ONNX's text
    // also multiplies by the size of the region, but its reference and ONNX Runtime do not.
    if (const std::optional<Size> exact = scale_exactly(axis.input, scales[i])) {
      set_output(axis, scales[i], *exact);
    } else {
      set_output(axis, scales[i],
                 std::floor(static_cast<float>(static_cast<double>(axis.input) * scales[i])));
    }
  }
}

enum class AspectRatio { stretch, not_larger, not_smaller };

/// With `may_be_open`, nothing if it differs from shape to shape.
std::optional<double> ratio_of(Size output, Size input, bool may_be_open) {
  if (const Size whole = input == 0 ? Size(1) : output.exact_quotient(input).value_or(0);
      !whole.is_open() && whole != 0) {
    return static_cast<double>(whole);
  }
  if (may_be_open && (output.is_open() || input.is_open())) {
    return std::nullopt;
  }
  return static_cast<double>(output) / static_cast<double>(input);
}

void apply_sizes(ResampledAxes& axes, const Axes& chosen, const Sizes& sizes, AspectRatio policy) {
  require_length("sizes", sizes.size(), chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    ResampledAxis& axis = axes[chosen[i]];
    set_output(axis, ratio_of(sizes[i], axis.input, policy == AspectRatio::stretch), sizes[i]);
  }
  if (policy == AspectRatio::stretch) {
    return;
  }
  Reals scales;
  for (const size_t axis : chosen) {
    scales.push_back(axes[axis].scale.value_or(1));
  }
  const auto [least, greatest] = std::ranges::minmax(scales);
  const double scale = policy == AspectRatio::not_larger ? least : greatest;
  for (const size_t axis : chosen) {
    set_output(axes[axis], scale, std::round(scale * static_cast<double>(axes[axis].input)));
  }
}

/// Moves two axes to the end of a tensor of four, resamples them there, and moves them back.
NodeId resample_pair(Builder& builder, NodeId input, const Resampling& resampling,
                     const ResampledAxes& axes, size_t rows, size_t columns) {
  Axes order = identity_order(axes.size());
  std::erase_if(order, [&](size_t axis) { return axis == rows || axis == columns; });
  order.insert(order.end(), {rows, columns});
  Sizes shape = permuted(builder.shape(input), order);
  const auto pair = shape.end() - 2;
  const Sizes planes{volume({shape.begin(), pair - 1}), pair[-1], pair[0], pair[1]};

  const ResamplingTables down = make_tables(builder, resampling, axes[rows]);
  const ResamplingTables across = make_tables(builder, resampling, axes[columns]);
  NodeIds tables{down.indices, across.indices};
  if (resampling.filter != Filter::nearest) {
    tables.insert(tables.end(), {down.weights, across.weights});
  }
  const NodeId result =
      builder.resize_by(builder.reshape(builder.transpose(input, order), planes), tables);
  pair[0] = axes[rows].output;
  pair[1] = axes[columns].output;
  return builder.transpose(builder.reshape(result, shape), inverse(order));
}

NodeId resample(Builder& builder, NodeId input, const Resampling& resampling, ResampledAxes axes) {
  Sizes result_shape;
  for (const ResampledAxis& axis : axes) {
    result_shape.push_back(axis.output);
  }
  if (volume(result_shape) == 0) {
    return filled(builder, element_of(builder, input), 0, result_shape);
  }
  Sizes shape = builder.shape(input);
  // ONNX Runtime and PyTorch copy, even if the scales are not quite 1.
  if (result_shape == shape && resampling.coordinates != Coordinates::tf_crop_and_resize) {
    return input;
  }
  while (shape.size() < 4) {
    shape.insert(shape.begin(), 1);
    axes.insert(axes.begin(), {.input = 1, .output = 1});
  }
  const ElementType element = element_of(builder, input);
  const bool blends_integers = is_integer(element) && resampling.filter != Filter::nearest;
  NodeId result =
      builder.reshape(blends_integers ? builder.convert(input, ElementType::f32) : input, shape);
  const auto is_pending = [&](size_t axis) { return !axes[axis].is_unchanged(); };
  for (size_t end = axes.size(); end-- > 0;) {
    if (!is_pending(end)) {
      continue;
    }
    // An axis pairs up with the one before it, or else with the unchanged one after it.
    const bool pairs_backwards = end + 1 == axes.size() || (end > 0 && is_pending(end - 1));
    const size_t rows = pairs_backwards ? end - 1 : end;
    result = resample_pair(builder, result, resampling, axes, rows, rows + 1);
    for (const size_t done : {rows, rows + 1}) {
      axes[done] = {.input = axes[done].output, .output = axes[done].output};
    }
  }
  if (blends_integers) {
    // ONNX Runtime truncates, unless it antialiases. A whole number must not fall just short.
    result = builder.map("to_integer", {result}, [&](const kernel::Exprs& x) {
      return convert(resampling.antialias ? round_even(x[0]) : x[0] * (1 + 0x1p-21), element);
    });
  }
  return builder.reshape(result, result_shape);
}

/// Puts `value` wherever the region of interest reaches outside the input.
NodeId extrapolate(Builder& builder, NodeId input, const ResampledAxes& axes, float value) {
  NodeId result = input;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const NodeId outside = find_outside(builder, axes[axis]);
    if (const std::optional<Tensor> known = builder.value(outside);
        known && std::ranges::count(known->values<bool>(), true) == 0) {
      continue;
    }
    Sizes shape(axes.size(), 1);
    shape[axis] = axes[axis].output;
    result = builder.map("extrapolate", {result, builder.reshape(outside, shape)},
                         [&](const kernel::Exprs& x) { return select(x[1], value, x[0]); });
  }
  return result;
}

/// Picking elements works on quantized integers as they are, unless other values come in.
void keep_form_if_exact(Call& call, const Resampling& resampling) {
  if (!call.held_input(0).quantization ||
      (resampling.filter == Filter::nearest &&
       resampling.coordinates != Coordinates::tf_crop_and_resize)) {
    call.keep_form();
  }
}

/// Also Resize before opset 11.
NodeIds upsample(Call& call) {
  const Resampling resampling{.filter = read_filter(call)};
  keep_form_if_exact(call, resampling);
  Reals scales;
  if (call.opset() < 9) {
    const auto given = required(call.attribute<std::vector<float>>("scales"), "scales");
    scales.assign(given.begin(), given.end());
  } else {
    scales = reals_input(call, 1);
  }
  ResampledAxes axes = unchanged_axes(call);
  apply_scales(axes, identity_order(axes.size()), scales);
  return {resample(call.builder(), call.input(0), resampling, axes)};
}

NodeIds resize(Call& call) {
  if (call.opset() < 11) {
    return upsample(call);
  }
  const Resampling resampling = read_resampling(call);
  keep_form_if_exact(call, resampling);
  const auto policy = call.choice<AspectRatio>("keep_aspect_ratio_policy",
                                               {{"stretch", AspectRatio::stretch},
                                                {"not_larger", AspectRatio::not_larger},
                                                {"not_smaller", AspectRatio::not_smaller}});
  ResampledAxes axes = unchanged_axes(call);
  const std::optional<Integers> given = call.attribute<Integers>("axes");
  const Axes chosen = given ? resolve_axes(*given, axes.size()) : identity_order(axes.size());

  const bool crops = resampling.coordinates == Coordinates::tf_crop_and_resize;
  if (call.optional_input(1) && crops) {
    apply_region(axes, chosen, reals_input(call, 1));
  }
  const Reals scales = reals_input(call, 2);
  const Sizes sizes = call.sizes_input(3).value_or(Sizes());
  require(scales.empty() != sizes.empty(), "exactly one of 'scales' and 'sizes' must be given");
  if (sizes.empty()) {
    apply_scales(axes, chosen, scales);
  } else {
    apply_sizes(axes, chosen, sizes, policy);
  }
  const NodeId result = resample(call.builder(), call.input(0), resampling, axes);
  const float outside_value = call.real("extrapolation_value", 0);
  return {crops ? extrapolate(call.builder(), result, axes, outside_value) : result};
}

} // namespace

OperatorTable resize_operators() {
  return {{"Resize", resize}, {"Upsample", upsample}};
}

} // namespace sennit::import::onnx
