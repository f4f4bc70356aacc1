#include "ops/fourier.hpp"

#include "base/limits.hpp"
#include "base/stop.hpp"

#include <complex>
#include <numbers>

namespace sennit::ops {
namespace {

constexpr int64_t longest_product = 64;
/// A prime length cannot be factored, and its table grows with its square.
constexpr int64_t longest_prime = 2048;

/// The `turn`-th of `count` steps round the unit circle, exact at every quarter.
std::complex<double> root_of_unity(int64_t turn, int64_t count) {
  const int64_t quarters = 4 * (turn % count);
  const double rest = static_cast<double>(quarters % count) / static_cast<double>(count);
  std::complex<double> root = std::polar(1.0, rest * std::numbers::pi / 2);
  for (int64_t i = 0; i < quarters / count; ++i) {
    root = {-root.imag(), root.real()};
  }
  return root;
}

/// The greatest that is at most the square root.
int64_t middle_divisor(int64_t length) {
  auto divisor = static_cast<int64_t>(std::sqrt(length));
  while (length % divisor != 0) {
    --divisor;
  }
  return divisor;
}

} // namespace

Complex Fourier::reshaped(Complex z, const Sizes& shape) const {
  return z.each([&](NodeId part) { return builder_.reshape(part, shape); });
}

Complex Fourier::transposed(Complex z) const {
  return z.each([&](NodeId part) { return builder_.transpose(part, {0, 2, 1}); });
}

Complex Fourier::powers(int64_t rows, int64_t columns, int64_t count) const {
  limits::generated_elements.check(rows * columns);
  const Tensor real(element_, {rows, columns});
  const Tensor imaginary(real.type());
  for (int64_t i = 0; i < rows * columns; ++i) {
    throw_if_stopped();
    const std::complex<double> root = root_of_unity(i / columns * (i % columns), count);
    Scalar::from_double(element_, root.real()).store(real.data(), i);
    Scalar::from_double(element_, is_inverse_ ? root.imag() : -root.imag())
        .store(imaginary.data(), i);
  }
  return {builder_.constant(real), builder_.constant(imaginary)};
}

Complex Fourier::times(Complex a, Complex b) const {
  const NodeIds parts{a.real, a.imaginary, b.real, b.imaginary};
  return {
      builder_.map("real", parts, [](const Exprs& x) { return x[0] * x[2] - x[1] * x[3]; }),
      builder_.map("imaginary", parts, [](const Exprs& x) { return x[0] * x[3] + x[1] * x[2]; })};
}

/// One real product, of both parts side by side.
Complex Fourier::by_product(Complex z, int64_t length) const {
  const auto [cosines, sines] = powers(length, length, length);
  const NodeId negated = builder_.map("negate", {sines}, [](const Exprs& x) { return -x[0]; });
  const NodeId matrix = builder_.concat(
      {builder_.concat({cosines, sines}, 1), builder_.concat({negated, cosines}, 1)}, 0);
  const NodeId both =
      matrix_product_of(builder_, builder_.concat({z.real, z.imaginary}, 2), matrix);
  return {builder_.slice(both, 2, 0, length), builder_.slice(both, 2, length, length)};
}

Complex Fourier::along_rows(Complex z) const {
  const Sizes shape = builder_.shape(z.real);
  const int64_t length = shape[2];
  const int64_t outer = length <= longest_product ? 1 : middle_divisor(length);
  if (outer == 1) {
    if (length > longest_prime) {
      fail_unsupported("the length has the prime factor ", length, ", and the limit is ",
                       longest_prime);
    }
    return by_product(z, length);
  }
  const int64_t inner = length / outer;
  z = along_rows(transposed(reshaped(z, {shape[0] * shape[1], outer, inner})));
  z = along_rows(transposed(times(z, powers(inner, outer, length))));
  return reshaped(transposed(z), shape);
}

} // namespace sennit::ops
