// The discrete Fourier transform. Long axes are factored into short ones, which are matrix
// products.
#pragma once

#include "ops/tensors.hpp"

namespace sennit::ops {

struct Complex {
  NodeId real = 0;
  NodeId imaginary = 0;

  Complex each(const std::function<NodeId(NodeId)>& change) const {
    return {change(real), change(imaginary)};
  }
};

/// Computes in `element`, which is f32 or f64. The inverse transform does not divide by the length.
class Fourier {
public:
  Fourier(Builder& builder, ElementType element, bool is_inverse)
      : builder_(builder), element_(element), is_inverse_(is_inverse) {}

  /// Transforms along the last of three axes, by Cooley and Tukey's factoring.
  Complex along_rows(Complex z) const;
  /// With the last two of three axes exchanged.
  Complex transposed(Complex z) const;
  /// At (i, j), the transform's root of order `count` to the power of i * j.
  Complex powers(int64_t rows, int64_t columns, int64_t count) const;

private:
  Complex reshaped(Complex z, const Sizes& shape) const;
  Complex times(Complex a, Complex b) const;
  Complex by_product(Complex z, int64_t length) const;

  Builder& builder_;
  ElementType element_;
  bool is_inverse_;
};

} // namespace sennit::ops
