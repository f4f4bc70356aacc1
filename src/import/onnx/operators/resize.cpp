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
constexpr double extent_limit = 0x1p31;

Filter read_filter(Call& call) {
  return call.choice<Filter>(
      "mode", {{"nearest", Filter::nearest}, {"linear", Filter::linear}, {"cubic", Filter::cubic}});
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
  for (const int64_t extent : call.builder().shape(call.input(0))) {
    axes.push_back({.input = extent, .output = extent});
  }
  return axes;
}

void set_output(ResampledAxis& axis, double scale, double output) {
  require(output >= 0 && output < extent_limit && static_cast<double>(axis.input) < extent_limit &&
              (axis.input > 0 || output == 0),
          "cannot resize an extent of ", axis.input, " to ", output);
  axis.scale = scale;
  axis.output = static_cast<int64_t>(output);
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
    const auto input = static_cast<double>(axis.input);
    set_output(axis, scales[i],
               scales[i] == 1 ? input : std::floor(static_cast<float>(input * scales[i])));
  }
}

enum class AspectRatio { stretch, not_larger, not_smaller };

void apply_sizes(ResampledAxes& axes, const Axes& chosen, const Reals& sizes, AspectRatio policy) {
  require_length("sizes", sizes.size(), chosen.size());
  Reals scales;
  for (size_t i = 0; i < chosen.size(); ++i) {
    ResampledAxis& axis = axes[chosen[i]];
    set_output(axis, axis.input == 0 ? 1 : sizes[i] / static_cast<double>(axis.input), sizes[i]);
    scales.push_back(axis.scale);
  }
  if (policy == AspectRatio::stretch) {
    return;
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
  Shape shape = permuted(builder.shape(input), order);
  const auto pair = shape.end() - 2;
  const Shape planes{element_count({shape.begin(), pair - 1}), pair[-1], pair[0], pair[1]};

  const ResamplingTables down = make_tables(resampling, axes[rows]);
  const ResamplingTables across = make_tables(resampling, axes[columns]);
  std::vector<Tensor> tables{down.indices, across.indices};
  if (resampling.filter != Filter::nearest) {
    tables.insert(tables.end(), {down.weights, across.weights});
  }
  const NodeId result =
      builder.resize(builder.reshape(builder.transpose(input, order), planes), tables);
  pair[0] = axes[rows].output;
  pair[1] = axes[columns].output;
  return builder.transpose(builder.reshape(result, shape), inverse(order));
}

NodeId resample(Builder& builder, NodeId input, const Resampling& resampling, ResampledAxes axes) {
  Shape result_shape;
  for (const ResampledAxis& axis : axes) {
    result_shape.push_back(axis.output);
  }
  if (element_count(result_shape) == 0) {
    return builder.constant(Tensor(builder[input].type.element, result_shape));
  }
  Shape shape = builder.shape(input);
  // ONNX Runtime and PyTorch copy, even if the scales are not quite 1.
  if (result_shape == shape && resampling.coordinates != Coordinates::tf_crop_and_resize) {
    return input;
  }
  while (shape.size() < 4) {
    shape.insert(shape.begin(), 1);
    axes.insert(axes.begin(), {.input = 1, .output = 1});
  }
  NodeId result = builder.reshape(input, shape);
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
  return builder.reshape(result, result_shape);
}

/// Puts `value` wherever the region of interest reaches outside the input.
NodeId extrapolate(Builder& builder, NodeId input, const ResampledAxes& axes, float value) {
  NodeId result = input;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Tensor outside = find_outside(axes[axis]);
    if (std::ranges::count(outside.values<bool>(), true) == 0) {
      continue;
    }
    Shape shape(axes.size(), 1);
    shape[axis] = axes[axis].output;
    result = builder.map("extrapolate", {result, builder.constant(outside.reshaped(shape))},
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
  const Reals sizes = reals_input(call, 3);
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
