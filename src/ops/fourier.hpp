// The fast Fourier transform of any length, as passes of butterflies in Stockham's order.
//
// The first pass loads, and the last stores, through the caller's code. So frames, windows, padding
// and the layout of complex numbers cost no pass of their own.
#pragma once

#include "ops/for_each_index.hpp"
#include "ops/tensors.hpp"

namespace sennit::ops {

struct Complex {
  Expr real;
  Expr imaginary;

  Complex conjugate() const { return {real, -imaginary}; }
};

Complex operator+(Complex a, Complex b);
Complex operator*(Complex a, Complex b);

/// A tensor of complex numbers, as one of each part.
struct Planes {
  NodeId real = 0;
  NodeId imaginary = 0;
};

/// Of `rows` lines, in f32 or f64.
class Fourier {
public:
  using Load = std::function<Complex(Expr row, Expr index)>;
  using Store = std::function<void(Expr row, Expr index, Complex value)>;
  // These are called once, by the pass that they serve.
  using Source = std::function<Load(Arrays& arrays)>;
  using Sink = std::function<Store(Arrays& arrays)>;

  Fourier(Builder& builder, ElementType element, Size rows)
      : builder_(builder), element_(element), rows_(rows) {}

  /// Returns the results that the sink has added. The inverse does not divide by the length.
  NodeIds transform(int64_t length, bool is_inverse, const Source& source, const Sink& sink) const;
  /// Reads only real parts, and stores only the frequencies up to `length / 2`. Those of the first
  /// and of a middle one are exactly real.
  NodeIds transform_real(int64_t length, const Source& source, const Sink& sink) const;

  // For planes of [rows, length].
  static Source reader(Planes planes);
  Sink writer(int64_t length) const;
  /// exp(-2 pi i turn / order), for the turn that each position has.
  Planes roots(const Shape& shape, int64_t order,
               const std::function<int64_t(int64_t)>& turn) const;

private:
  NodeIds run_passes(int64_t length, const std::vector<int64_t>& radices, Source source,
                     const Sink& sink) const;
  NodeIds convolve_with_chirp(int64_t length, const Source& source, const Sink& sink) const;

  Builder& builder_;
  ElementType element_;
  Size rows_;
};

} // namespace sennit::ops
