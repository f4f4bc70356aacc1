// FFT2D and RFFT2D. Long axes are factored into short ones, which are matrix products.
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "import/tosa/operators.hpp"
#include "ops/for_each_index.hpp"

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

namespace sennit::import::tosa {
namespace {

using graph::Builder;
using kernel::Expr;
using kernel::Exprs;

constexpr int64_t longest_product = 64;

struct Complex {
  NodeId real = 0;
  NodeId imaginary = 0;
};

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

class Transformer {
public:
  Transformer(Builder& builder, bool is_inverse) : builder_(builder), is_inverse_(is_inverse) {}

  /// Of [N, H, W], the first `columns` columns.
  Complex factored(Complex z, int64_t columns) const {
    z = each(along_rows(z), [&](NodeId part) { return builder_.slice(part, 2, 0, columns); });
    return swapped(along_rows(swapped(z)));
  }

  /// The same, with each output summed by itself: only so is its error bounded by its own terms.
  Complex term_by_term(Complex z, int64_t columns) const {
    const Shape shape = builder_.shape(z.real);
    const int64_t count = std::max(shape[1], shape[2]);
    const Complex roots = powers(2, count, count);
    const TensorType type{ElementType::f32, {shape[0], shape[1], columns}};
    const auto sum = [&](graph::Arrays& arrays, const Exprs& at) {
      kernel::Builder& code = arrays.code();
      const auto load = [&](Complex from, const Exprs& where) {
        return Exprs{arrays.read(from.real).load(where), arrays.read(from.imaginary).load(where)};
      };
      const auto add_row = [&](Expr y, const Exprs& above) {
        return code.loop(0, shape[2], 1, above, [&](Expr x, const Exprs& sums) {
          const Expr turn = y * (count / shape[1]) * at[1] + x * (count / shape[2]) * at[2];
          return add_product(sums, load(z, {at[0], y, x}),
                             load(roots, {code.index(1), turn & (count - 1)}));
        });
      };
      for (const Expr part : code.loop(0, shape[1], 1, Exprs(2, code.as({}, 0)), add_row)) {
        arrays.write(type).store(at, part);
      }
    };
    const NodeIds parts = for_each_index(builder_, "fourier", type.shape, sum);
    return {parts[0], parts[1]};
  }

private:
  static Exprs add_product(const Exprs& sum, const Exprs& a, const Exprs& b) {
    return {multiply_add(a[0], b[0], multiply_add(-a[1], b[1], sum[0])),
            multiply_add(a[0], b[1], multiply_add(a[1], b[0], sum[1]))};
  }

  static Complex each(Complex z, const std::function<NodeId(NodeId)>& change) {
    return {change(z.real), change(z.imaginary)};
  }

  Complex reshaped(Complex z, const Shape& shape) const {
    return each(z, [&](NodeId part) { return builder_.reshape(part, shape); });
  }

  Complex swapped(Complex z) const {
    return each(z, [&](NodeId part) { return builder_.transpose(part, {0, 2, 1}); });
  }

  /// At (i, j), the transform's root of order `count` to the power of i * j.
  Complex powers(int64_t rows, int64_t columns, int64_t count) const {
    limits::generated_elements.check(rows * columns);
    const Tensor real(ElementType::f32, {rows, columns});
    const Tensor imaginary(real.type());
    for (int64_t i = 0; i < rows * columns; ++i) {
      throw_if_stopped();
      const std::complex<double> root = root_of_unity(i / columns * (i % columns), count);
      real.values<float>()[i] = static_cast<float>(root.real());
      imaginary.values<float>()[i] = static_cast<float>(is_inverse_ ? root.imag() : -root.imag());
    }
    return {builder_.constant(real), builder_.constant(imaginary)};
  }

  Complex times(Complex a, Complex b) const {
    const NodeIds parts{a.real, a.imaginary, b.real, b.imaginary};
    return {
        builder_.map("real", parts, [](const Exprs& x) { return x[0] * x[2] - x[1] * x[3]; }),
        builder_.map("imaginary", parts, [](const Exprs& x) { return x[0] * x[3] + x[1] * x[2]; })};
  }

  /// One real product, of both parts side by side.
  Complex by_product(Complex z, int64_t length) const {
    const auto [cosines, sines] = powers(length, length, length);
    const NodeId negated = builder_.map("negate", {sines}, [](const Exprs& x) { return -x[0]; });
    const NodeId matrix = builder_.concat(
        {builder_.concat({cosines, sines}, 1), builder_.concat({negated, cosines}, 1)}, 0);
    const NodeId both = builder_.matrix_product(builder_.concat({z.real, z.imaginary}, 2), matrix);
    return {builder_.slice(both, 2, 0, length), builder_.slice(both, 2, length, length)};
  }

  /// Transforms along the last of three axes, by Cooley and Tukey's factoring.
  Complex along_rows(Complex z) const {
    const Shape shape = builder_.shape(z.real);
    const int64_t length = shape[2];
    if (length <= longest_product) {
      return by_product(z, length);
    }
    const int64_t outer = int64_t{1} << (std::countr_zero(static_cast<uint64_t>(length)) / 2);
    const int64_t inner = length / outer;
    z = along_rows(swapped(reshaped(z, {shape[0] * shape[1], outer, inner})));
    z = along_rows(swapped(times(z, powers(inner, outer, length))));
    return reshaped(swapped(z), shape);
  }

  Builder& builder_;
  bool is_inverse_;
};

NodeIds transform(const Call& call, Complex z, bool is_inverse, int64_t columns) {
  const Shape shape = call.builder().shape(z.real);
  const auto is_power = [](uint64_t extent) { return std::has_single_bit(extent); };
  require(is_power(shape[1]) && is_power(shape[2]), "the rows and columns of ", shape,
          " must be powers of two");
  const Transformer transformer(call.builder(), is_inverse);
  z = call.flag("local_bound") ? transformer.term_by_term(z, columns)
                               : transformer.factored(z, columns);
  return {z.real, z.imaginary};
}

NodeIds fft2d(const Call& call) {
  const Complex z{call.tensor("input_real", 3), call.tensor("input_imag", 3)};
  const Shape shape = call.builder().shape(z.real);
  require(call.builder().shape(z.imaginary) == shape, "'input_imag' is ",
          call.builder().type(z.imaginary), ", but 'input_real' has the shape ", shape);
  return transform(call, z, call.flag("inverse"), shape[2]);
}

NodeIds rfft2d(const Call& call) {
  Builder& builder = call.builder();
  const NodeId real = call.tensor("input_real", 3);
  const Shape shape = builder.shape(real);
  const NodeId zeros = builder.broadcast(builder.scalar({}), shape);
  return transform(call, {real, zeros}, false, shape[2] / 2 + 1);
}

} // namespace

OperatorTable fourier_operators() {
  return {
      {"FFT2D", {{"inverse local_bound | input_real:0 input_imag:0 -> 0 0", "f32"}, fft2d}},
      {"RFFT2D", {{"local_bound | input_real:0 -> 0 0", "f32"}, rfft2d}},
  };
}

} // namespace sennit::import::tosa
