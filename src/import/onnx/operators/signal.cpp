// Window functions, mel filters, and Fourier transforms in f64.
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "import/onnx/operators.hpp"
#include "ops/fourier.hpp"
#include "ops/sums.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

constexpr double turn = 2 * std::numbers::pi;

/// The sum of cosines whose amplitudes are `terms`.
NodeIds cosine_window(Call& call, const std::vector<double>& terms) {
  const int64_t size = call.scalar_input(0).to_integer();
  limits::generated_elements.check(size);
  const Tensor window(element_of_code(call.integer("output_datatype", 1)), {size});
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  for (int64_t i = 0; i < size; ++i) {
    throw_if_stopped();
    double sum = 0;
    for (int64_t k = 0; k < std::ssize(terms); ++k) {
      sum += terms[k] * std::cos(turn * static_cast<double>(k * i) / period);
    }
    Scalar::from_double(window.element(), sum).store(window.data(), i);
  }
  return {call.builder().constant(window)};
}

NodeIds hamming_window(Call& call) {
  if (call.opset() < 29) {
    return cosine_window(call, {25.0 / 46, -21.0 / 46});
  }
  return cosine_window(call, {call.real("alpha", 0.54F), -call.real("beta", 0.46F)});
}

/// The bins at which the triangular filters start, peak and end, evenly spaced in mels.
Tensor mel_corners(Call& call, int64_t filters, int64_t length) {
  const double rate = call.scalar_input(2).to_double();
  const double lowest_mel = std::log1p(call.scalar_input(3).to_double() / 700);
  const double highest_mel = std::log1p(call.scalar_input(4).to_double() / 700);
  require(rate > 0 && lowest_mel >= 0 && highest_mel >= lowest_mel,
          "expected a positive rate, and edges that rise from 0 Hz or more");
  const double step = (highest_mel - lowest_mel) / static_cast<double>(filters + 2);
  Tensor tensor(i64, {filters + 2});
  const std::span corners = tensor.values<int64_t>();
  for (int64_t i = 0; i < filters + 2; ++i) {
    throw_if_stopped();
    const double hertz = 700 * std::expm1(lowest_mel + static_cast<double>(i) * step);
    const double bin = std::floor((static_cast<double>(length) + 1) * hertz / rate);
    require(2 * bin <= static_cast<double>(length), "a filter lies beyond half the sample rate");
    corners[i] = static_cast<int64_t>(bin);
  }
  return tensor;
}

NodeIds mel_filters(Call& call) {
  const int64_t filters = call.scalar_input(0).to_integer();
  const int64_t length = call.scalar_input(1).to_integer();
  require(filters >= 0 && length >= 0, "the sizes must not be negative");
  const Shape shape{length / 2 + 1, filters};
  limits::generated_elements.check(std::max(element_count(shape), shape[0]));
  const Tensor weights(element_of_code(call.integer("output_datatype", 1)), shape);
  const Tensor bins = mel_corners(call, filters, length);
  const std::span corners = bins.values<int64_t>();
  for (int64_t filter = 0; filter < filters; ++filter) {
    const int64_t peak = corners[filter + 1];
    for (int64_t bin = corners[filter]; bin <= corners[filter + 2]; ++bin) {
      throw_if_stopped();
      const int64_t foot = corners[bin < peak ? filter : filter + 2];
      const double weight = bin == peak ? 1
                                        : static_cast<double>(std::abs(bin - foot)) /
                                              static_cast<double>(std::abs(peak - foot));
      Scalar::from_double(weights.element(), weight).store(weights.data(), bin * filters + filter);
    }
  }
  return {call.builder().constant(weights)};
}

struct Transform {
  int64_t length = 0;
  bool is_inverse = false;
  /// Whether the spectrum leaves out its mirrored half, and so the signal is real.
  bool is_one_sided = false;

  int64_t frequencies() const { return is_one_sided ? length / 2 + 1 : length; }
  int64_t outputs() const { return is_inverse ? length : frequencies(); }
  int64_t output_parts() const { return is_inverse && is_one_sided ? 1 : 2; }

  /// What the inverse transform multiplies each frequency by. One that is mirrored counts twice.
  NodeId weights(Builder& builder) const {
    const NodeId count = filled(builder, f64, static_cast<double>(length));
    return builder.map("weight", {positions(builder, length), count}, [&](const Exprs& x) {
      const Expr is_mirrored = not_equal(x[0], 0) & not_equal(convert(x[0] * 2, f64), x[1]);
      return (is_one_sided ? convert(is_mirrored, f64) + 1 : x[1].builder->as({f64}, 1)) / x[1];
    });
  }

  /// Along the axis before the last, which holds the real and perhaps the imaginary part.
  NodeId apply(Builder& builder, NodeId input) const {
    const Sizes shape = builder.shape(input);
    const size_t axis = shape.size() - 2;
    require(is_float(element_of(builder, input)) && (shape.back() == 1 || shape.back() == 2),
            "expected real or complex floats");
    require(length > 0, "the length is ", length);
    const int64_t used = std::min<Size>(shape[axis], is_inverse ? frequencies() : length);
    const NodeId zero = filled(builder, f64, 0);
    const NodeId given = builder.reshape(builder.convert(builder.slice(input, axis, 0, used), f64),
                                         {1, count_of(shape, 0, axis), used, shape.back()});
    const NodeId parts =
        builder.pad(builder.pad(given, 3, 0, 2 - shape.back(), zero), 2, 0, length - used, zero);
    Complex z{picked(builder, parts, 3, 0), picked(builder, parts, 3, 1)};
    if (is_inverse) {
      z = z.each([&](NodeId part) { return product_of(builder, part, weights(builder)); });
    }
    z = Fourier(builder, f64, is_inverse).along_rows(z).each([&](NodeId part) {
      return builder.slice(part, 2, 0, outputs());
    });
    const NodeId sums = output_parts() == 1 ? z.real : stacked(builder, {z.real, z.imaginary}, 3);
    return builder.reshape(builder.convert(sums, element_of(builder, input)),
                           joined(part_of(shape, 0, axis), {outputs(), output_parts()}));
  }
};

NodeIds fourier_transform(Call& call) {
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(call.input(0));
  const int64_t fallback = call.opset() < 20 ? call.integer("axis", 1) : -2;
  const size_t axis =
      resolve_axis(call.has_input(2) ? call.scalar_input(2).to_integer() : fallback, shape.size());
  require(axis + 1 < shape.size(), "the last axis holds the parts of a complex number");
  Transform transform{static_cast<int64_t>(shape[axis]), call.flag("inverse"),
                      call.flag("onesided")};
  if (call.has_input(1)) {
    transform.length = call.scalar_input(1).to_integer();
  } else if (transform.is_inverse && transform.is_one_sided) {
    transform.length = 2 * (shape[axis] - 1);
  }
  const size_t place = shape.size() - 2;
  const NodeId result = transform.apply(builder, moved_axis(builder, call.input(0), axis, place));
  return {moved_axis(builder, result, place, axis)};
}

NodeIds short_time_transform(Call& call) {
  Builder& builder = call.builder();
  // PyTorch exports a real signal without its last axis.
  const NodeId signal = builder.shape(call.input(0)).size() == 2
                            ? with_axis(builder, call.input(0), 2)
                            : call.input(0);
  const Size samples = require_rank(builder, signal, 3, "signal")[1];
  const int64_t length = call.has_input(3)   ? Size(call.scalar_input(3).to_integer())
                         : call.has_input(2) ? volume(builder.shape(call.input(2)))
                                             : samples;
  const graph::WindowAxis window{length, call.scalar_input(1).to_integer()};
  const NodeId starts = positions(builder, output_extent(window, samples), 2);
  const NodeId places = builder.map("frame", {starts, positions(builder, length)},
                                    [&](const Exprs& x) { return x[0] * window.stride + x[1]; });
  NodeId frames = builder.gather(signal, places, 1);
  if (call.has_input(2)) {
    require_shape(builder, call.input(2), {length}, "window");
    frames = product_of(builder, frames, with_axis(builder, call.input(2), 1));
  }
  return {Transform{length, false, call.flag("onesided", true)}.apply(builder, frames)};
}

} // namespace

OperatorTable signal_operators() {
  return {
      {"BlackmanWindow", [](Call& call) { return cosine_window(call, {0.42, -0.5, 0.08}); }},
      {"DFT", fourier_transform},
      {"HammingWindow", hamming_window},
      {"HannWindow", [](Call& call) { return cosine_window(call, {0.5, -0.5}); }},
      {"MelWeightMatrix", mel_filters},
      {"STFT", short_time_transform},
  };
}

} // namespace sennit::import::onnx
