// Matrix products and determinants.
#include "import/onnx/compressed_weights.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/product_operands.hpp"
#include "ops/for_each_index.hpp"

namespace sennit::import::onnx {
namespace {

NodeIds matrix_product(Call& call) {
  graph::Builder& builder = call.builder();
  const ElementType element = call.held_input(0).element;
  if (!is_float(element) || element == ElementType::f64) {
    return {matrix_product_of(builder, call.input(0), call.input(1))};
  }
  if (has_only_weights_quantized(call, 1)) {
    return {multiply_quantized(builder, as_f32(builder, call.input(0)), call.packed_input(1), 0)};
  }
  const size_t rank = builder.shape(call.held_input(1).node).size();
  const auto [a, b, zero_point, scale] =
      read_product_operands(call, rank - 1, Arithmetic::integers);
  return {scale_and_bias(builder, builder.matrix_product(a, b, zero_point), scale, std::nullopt)};
}

/// Swaps the last two axes, if that is asked for and there are two.
NodeId transposed_if(graph::Builder& builder, NodeId operand, bool is_asked) {
  const size_t rank = builder.shape(operand).size();
  return is_asked && rank >= 2 ? moved_axis(builder, operand, rank - 1, rank - 2) : operand;
}

std::optional<NodeId> read_addend(Call& call, const Sizes& result) {
  const float beta = call.real("beta", 1);
  const std::optional<NodeId> c = call.optional_input(2);
  if (!c || beta == 0) {
    return std::nullopt;
  }
  const ElementType expected = call.held_input(0).element;
  const ElementType actual = call.held_input(2).element;
  require(actual == expected, "C holds ", actual, ", expected ", expected);
  require_broadcast_to(call.builder(), *c, result);
  return scaled(call.builder(), *c, beta);
}

/// With what the sums must still be multiplied by.
std::pair<NodeId, std::optional<NodeId>> gemm_sums(Call& call) {
  graph::Builder& builder = call.builder();
  require(call.packed_input(1).shape(builder).size() == 2, "B must be a matrix");
  require(call.held_input(0).shape(builder).size() == 2 || call.opset() >= 29,
          "A must be a matrix");
  const auto rows = [&](NodeId a) { return transposed_if(builder, a, call.flag("transA")); };
  const bool transposes_b = call.flag("transB");
  const size_t outputs = transposes_b ? 0 : 1;
  if (call.held_input(0).element == ElementType::f64) {
    return {matrix_product_of(builder, rows(call.input(0)),
                              transposed_if(builder, call.input(1), transposes_b)),
            {}};
  }
  if (has_only_weights_quantized(call, outputs)) {
    return {multiply_quantized(builder, rows(as_f32(builder, call.input(0))), call.packed_input(1),
                               1 - outputs),
            {}};
  }
  const auto [a, b, zero_point, scale] = read_product_operands(call, outputs, Arithmetic::integers);
  return {builder.matrix_product(rows(a), transposed_if(builder, b, transposes_b), zero_point),
          scale};
}

NodeIds gemm(Call& call) {
  graph::Builder& builder = call.builder();
  auto [sums, scale] = gemm_sums(call);
  NodeId& takes_alpha = scale ? *scale : sums;
  takes_alpha = scaled(builder, takes_alpha, call.real("alpha", 1));
  return {scale_and_bias(builder, sums, scale, read_addend(call, builder.shape(sums)))};
}

/// Each row times the matrices that it selects.
NodeIds grouped_matrix_product(Call& call) {
  Builder& builder = call.builder();
  const Sizes rows = require_rank(builder, call.input(0), 2, "input");
  require_rank(builder, call.input(1), 3, "weights");
  const NodeId groups = call.input(2);
  require(require_rank(builder, groups, 2, "group_indices")[0] == rows[0],
          "expected group indices for each row");
  call.require_within(groups, 0, builder.shape(call.input(1))[0] - 1, "group indices");
  const NodeId weights = transposed_if(builder, call.input(1), call.flag("transB"));
  const NodeId input = builder.reshape(call.input(0), {rows[0], 1, 1, rows[1]});
  const NodeId products = matrix_product_of(builder, input, builder.gather(weights, groups, 0));
  const NodeId result = picked(builder, products, 2, 0);
  if (!call.has_input(3)) {
    return {result};
  }
  require_shape(builder, call.input(3), permuted(builder.shape(weights), {0, 2}), "bias");
  return {sum_of(builder, result, builder.gather(call.input(3), groups, 0))};
}

/// Clears a column below the diagonal, after swapping its largest entry there. Returns the factor
/// that this contributes to the determinant.
Expr eliminate(kernel::Builder& code, const ops::Array& matrices, Expr matrix, Expr column) {
  const Expr size = matrices.extent(1);
  const auto entry = [&](Expr row, Expr along) { return matrices.load({matrix, row, along}); };
  const Expr best = code.loop(column + 1, size, 1, {column}, [&](Expr row, const Exprs& so_far) {
    const Expr is_larger = absolute(entry(row, column)) > absolute(entry(so_far[0], column));
    return Exprs{select(is_larger, row, so_far[0])};
  })[0];
  code.loop(column, size, 1, [&](Expr along) {
    const Expr upper = entry(column, along);
    matrices.store({matrix, column, along}, entry(best, along));
    matrices.store({matrix, best, along}, upper);
  });
  const Expr pivot = entry(column, column);
  code.loop(column + 1, size, 1, [&](Expr row) {
    const Expr factor = select(equal(pivot, 0), pivot, entry(row, column) / pivot);
    code.loop(column + 1, size, 1, [&](Expr along) {
      matrices.store({matrix, row, along}, entry(row, along) - factor * entry(column, along));
    });
  });
  return select(equal(best, column), pivot, -pivot);
}

NodeIds determinant(Call& call) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(call.input(0));
  const size_t rank = type.shape.size();
  require(is_float(type.element) && rank >= 2 && type.shape[rank - 2] == type.shape.back(),
          "expected square matrices of floats");
  const NodeId input = around_axis(builder, builder.widen(call.input(0)), rank - 2);
  const SizedType result{element_of(builder, input), {builder.shape(input)[0]}};
  const NodeId products = ops::for_each_index(
      builder, "determinant", result.shape, [&](ops::Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const ops::Array determinants = arrays.write(result);
        const ops::Array matrices = arrays.update(input);
        const auto next = [&](Expr column, const Exprs& product) {
          return Exprs{product[0] * eliminate(code, matrices, at[0], column)};
        };
        const Expr one = code.as({result.element}, 1);
        determinants.store(at, code.loop(0, matrices.extent(1), 1, {one}, next)[0]);
      })[0];
  return {
      builder.reshape(builder.convert(products, type.element), part_of(type.shape, 0, rank - 2))};
}

} // namespace

OperatorTable linear_operators() {
  return {{"Det", determinant},
          {"Gemm", gemm},
          {"GroupedMatMul", grouped_matrix_product},
          {"MatMul", matrix_product}};
}

} // namespace sennit::import::onnx
