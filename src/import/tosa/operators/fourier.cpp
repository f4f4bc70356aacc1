// FFT2D and RFFT2D.
#include "ops/fourier.hpp"
#include "import/tosa/operators.hpp"
#include "ops/for_each_index.hpp"

#include <bit>
#include <cmath>

namespace sennit::import::tosa {
namespace {

/// Transforms the last axis of [N, H, W], keeps the first `count` results, and gives [N, count, H].
Planes transform_rows(Builder& builder, Planes z, bool is_inverse, int64_t count) {
  const Shape shape = builder.shape(z.real);
  const Sizes lines{shape[0] * shape[1], shape[2]};
  const Fourier fourier(builder, ElementType::f32, lines[0]);
  const Planes rows{builder.reshape(z.real, lines), builder.reshape(z.imaginary, lines)};
  NodeIds parts =
      fourier.transform(shape[2], is_inverse, Fourier::reader(rows), fourier.writer(shape[2]));
  for (NodeId& part : parts) {
    part = builder.transpose(builder.slice(builder.reshape(part, shape), 2, 0, count), {0, 2, 1});
  }
  return {parts[0], parts[1]};
}

/// Of [N, H, W], the first `columns` columns.
Planes factored(Builder& builder, Planes z, bool is_inverse, int64_t columns) {
  const int64_t rows = builder.shape(z.real)[1];
  return transform_rows(builder, transform_rows(builder, z, is_inverse, columns), is_inverse, rows);
}

Exprs add_product(const Exprs& sum, const Exprs& a, const Exprs& b) {
  return {multiply_add(a[0], b[0], multiply_add(-a[1], b[1], sum[0])),
          multiply_add(a[0], b[1], multiply_add(a[1], b[0], sum[1]))};
}

/// The same, with each output summed by itself: only so is its error bounded by its own terms.
Planes term_by_term(Builder& builder, Planes z, bool is_inverse, int64_t columns) {
  const Shape shape = builder.shape(z.real);
  const int64_t count = std::max(shape[1], shape[2]);
  const Planes roots = Fourier(builder, ElementType::f32, 1).roots({count}, count, [&](int64_t i) {
    return is_inverse ? count - i : i;
  });
  const TensorType type{ElementType::f32, {shape[0], shape[1], columns}};
  const auto sum = [&](ops::Arrays& arrays, const Exprs& at) {
    kernel::Builder& code = arrays.code();
    const auto load = [&](Planes from, const Exprs& where) {
      return Exprs{arrays.read(from.real).load(where), arrays.read(from.imaginary).load(where)};
    };
    const auto add_row = [&](Expr y, const Exprs& above) {
      return code.loop(0, shape[2], 1, above, [&](Expr x, const Exprs& sums) {
        const Expr turn = y * (count / shape[1]) * at[1] + x * (count / shape[2]) * at[2];
        return add_product(sums, load(z, {at[0], y, x}), load(roots, {turn & (count - 1)}));
      });
    };
    for (const Expr part : code.loop(0, shape[1], 1, Exprs(2, code.as({}, 0)), add_row)) {
      arrays.write(type).store(at, part);
    }
  };
  const NodeIds parts = for_each_index(builder, "fourier", type.shape, sum);
  return {parts[0], parts[1]};
}

NodeIds transform(const Call& call, Planes z, bool is_inverse, int64_t columns) {
  const Shape shape = call.builder().shape(z.real);
  const auto is_power = [](uint64_t extent) { return std::has_single_bit(extent); };
  require(is_power(shape[1]) && is_power(shape[2]), "the rows and columns of ", shape,
          " must be powers of two");
  z = (call.flag("local_bound") ? term_by_term : factored)(call.builder(), z, is_inverse, columns);
  return {z.real, z.imaginary};
}

NodeIds fft2d(const Call& call) {
  const Planes z{call.tensor("input_real", 3), call.tensor("input_imag", 3)};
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
