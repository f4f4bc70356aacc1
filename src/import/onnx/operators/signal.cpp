// Window functions, mel filters, and Fourier transforms.
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "import/onnx/operators.hpp"
#include "ops/fourier.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

namespace sennit::import::onnx {
namespace {

using ops::Array;
using ops::Arrays;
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

/// Lines of samples, `count` in each signal. They begin every `step` samples.
struct Frames {
  /// [signals, samples, parts], with the real and perhaps the imaginary part.
  NodeId signals = 0;
  Size count = 1;
  int64_t step = 0;
  std::optional<NodeId> window;
};

/// Exporters spell a phase as atan(imaginary / real), which is NaN for a bin that cancels to zero,
/// as most do in a constant frame. Unless the length is a power of two, ONNX Runtime leaves
/// rounding noise there, and vocoders rely on it. So such a bin gets a part of the frame's middle
/// sample that is far below the rounding error. They also add pi only if the imaginary part is
/// positive, and subtract it at zero, where atan2 adds it. So that part is never zero either.
Fourier::Store with_phase(const Fourier::Store& store, const Fourier::Load& samples, Expr middle,
                          ElementType element) {
  const double part = element == f64 ? 0x1p-70 : 0x1p-40;
  return [=](Expr row, Expr index, Complex z) {
    const Expr is_zero = equal(z.real, 0) & equal(z.imaginary, 0);
    const Expr real = select(is_zero, samples(row, middle).real * part, z.real);
    store(row, index, {real, select(equal(z.imaginary, 0), absolute(real) * part, z.imaginary)});
  };
}

struct Transform {
  int64_t length = 0;
  bool is_inverse = false;
  /// Whether the spectrum leaves out its mirrored half, and so the signal is real.
  bool is_one_sided = false;

  int64_t frequencies() const { return is_one_sided ? length / 2 + 1 : length; }
  int64_t outputs() const { return is_inverse ? length : frequencies(); }
  int64_t output_parts() const { return is_inverse && is_one_sided ? 1 : 2; }

  /// A line that is too short goes on with zeros.
  Fourier::Load open_source(Arrays& arrays, const Frames& frames, const Sizes& shape) const {
    const Array signals = arrays.read(frames.signals);
    const std::optional<Array> window =
        frames.window ? std::optional(arrays.read(*frames.window)) : std::nullopt;
    const bool is_mirrored = is_inverse && is_one_sided;
    const bool is_short = shape[1] < (is_mirrored ? frequencies() : length);
    const Expr count = frames.count == 1 ? arrays.code().index(1) : arrays.argument(frames.count);
    const Expr period = arrays.argument(length);
    return [=, step = arrays.argument(frames.step), parts = int64_t{shape[2]}](Expr row,
                                                                               Expr index) {
      const Expr given = is_mirrored ? minimum(index, period - index) : index;
      const Expr signal = unsigned_divide(row, count);
      const Expr sample = is_short ? minimum(given, signals.extent(1) - 1) : given;
      const Expr first =
          (signal * signals.extent(1) + (row - signal * count) * step + sample) * parts;
      const auto part = [&](int64_t which) {
        Expr value = row.builder->load(signals.buffer(), first + which);
        value = window ? value * window->load({index}) : value;
        return is_short ? select(given < signals.extent(1), value, 0) : value;
      };
      const Expr real = part(0);
      const Expr imaginary = parts == 2 ? part(1) : row.builder->as(real.type(), 0);
      return Complex{real, is_mirrored ? select(given < index, -imaginary, imaginary) : imaginary};
    };
  }

  /// With `is_real` it gets only half of the spectrum.
  Fourier::Store open_sink(Arrays& arrays, const SizedType& type, bool is_real) const {
    const Array result = arrays.write(type);
    const Expr period = arrays.argument(length);
    const auto store = [=, *this](Expr row, Expr index, Complex z) {
      const Expr first = (row * result.extent(1) + index) * output_parts();
      for (int64_t which = 0; which < output_parts(); ++which) {
        const Expr value = which == 0 ? z.real : z.imaginary;
        row.builder->store(result.buffer(), first + which,
                           is_inverse ? value / convert(period, type.element) : value);
      }
    };
    return [=, *this](Expr row, Expr index, Complex z) {
      const Expr is_wanted = is_real || outputs() == length
                                 ? row.builder->as(kernel::condition_type, 1)
                                 : index < result.extent(1);
      row.builder->if_then(is_wanted, [&] { store(row, index, z); });
      if (is_real && !is_one_sided) {
        row.builder->if_then((index > 0) & (index * 2 < period),
                             [&] { store(row, period - index, z.conjugate()); });
      }
    };
  }

  /// Gives [signals, frames, outputs, parts].
  NodeId apply(Builder& builder, Frames frames) const {
    const SizedType given = builder.type(frames.signals);
    require(is_float(given.element) && (given.shape[2] == 1 || given.shape[2] == 2),
            "expected real or complex floats");
    require(length > 0 || (length == 0 && volume(given.shape) == 0), "the length is ", length);
    limits::generated_elements.check(length);
    const Sizes shape{given.shape[0], frames.count, outputs(), output_parts()};
    if (volume(given.shape) == 0) {
      return filled(builder, given.element, 0, shape);
    }
    const ElementType element = given.element == f64 ? f64 : f32;
    frames.signals = builder.convert(frames.signals, element);
    frames.window =
        frames.window ? std::optional(builder.convert(*frames.window, element)) : std::nullopt;
    const bool is_real = !is_inverse && given.shape[2] == 1;
    const SizedType type{element, {shape[0] * shape[1], shape[2], shape[3]}};
    const auto source = [&](Arrays& arrays) { return open_source(arrays, frames, given.shape); };
    const auto sink = [&](Arrays& arrays) {
      const Fourier::Store store = open_sink(arrays, type, is_real);
      return is_real && !std::has_single_bit<uint64_t>(length)
                 ? with_phase(store, source(arrays), arrays.argument(length / 2), element)
                 : store;
    };
    const Fourier fourier(builder, element, type.shape[0]);
    const NodeIds results = is_real ? fourier.transform_real(length, source, sink)
                                    : fourier.transform(length, is_inverse, source, sink);
    return builder.convert(builder.reshape(results[0], shape), given.element);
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
  const NodeId lines = moved_axis(builder, call.input(0), axis, place);
  const Sizes outer = part_of(builder.shape(lines), 0, place);
  const NodeId result = transform.apply(
      builder, {builder.reshape(lines, {volume(outer), shape[axis], shape.back()})});
  const Sizes spectra = joined(outer, {transform.outputs(), transform.output_parts()});
  return {moved_axis(builder, builder.reshape(result, spectra), place, axis)};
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
  const Frames frames{signal, output_extent(window, samples), window.stride,
                      call.optional_input(2)};
  if (frames.window) {
    require_shape(builder, *frames.window, {length}, "window");
    require_same_element(builder, {signal, *frames.window});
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
