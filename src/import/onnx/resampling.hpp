// Turns ONNX's rules for resampling one axis into the tables that the graph's `Resize` takes.
#pragma once

#include "base/arithmetic.hpp"
#include "graph/builder.hpp"

#include <sennit/tensor.hpp>

namespace sennit::import::onnx {

enum class Filter { nearest, linear, cubic };
enum class Rounding { half_down, half_up, down, up, towards_original };

/// ONNX's `coordinate_transformation_mode`.
enum class Coordinates {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

struct Resampling {
  Filter filter = Filter::nearest;
  Coordinates coordinates = Coordinates::asymmetric;
  /// `towards_original` is the rule before opset 11: down when enlarging, and up when shrinking.
  Rounding rounding = Rounding::towards_original;
  double cubic_coefficient = -0.75;
  /// Whether taps outside the input get no weight, rather than the value at the edge.
  bool exclude_outside = false;
  /// Whether the filter widens when shrinking.
  bool antialias = false;
};

struct ResampledAxis {
  Size input = 0;
  Size output = 0;
  /// Positions follow from this. Absent for `output / input`, if that is open.
  std::optional<double> scale = 1;
  /// The part of the input that `tf_crop_and_resize` covers, from 0 to 1.
  double region_start = 0;
  double region_end = 1;

  bool is_unchanged() const {
    return scale.value_or(1) == 1 && input == output && region_start == 0 && region_end == 1;
  }
};

struct ResamplingTables {
  /// i32 [outputs, taps]
  graph::NodeId indices = 0;
  /// f32 [outputs, taps], which `nearest` does not need.
  graph::NodeId weights = 0;
};

/// The input of the axis must not be empty.
ResamplingTables make_tables(graph::Builder& builder, const Resampling& resampling,
                             const ResampledAxis& axis);

/// For `tf_crop_and_resize`: bool [outputs, 1], true where the position lies outside the input.
graph::NodeId find_outside(graph::Builder& builder, const ResampledAxis& axis);

} // namespace sennit::import::onnx
