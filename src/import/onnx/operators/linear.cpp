// Matrix products.
#include "import/onnx/operators.hpp"
#include "import/onnx/product_operands.hpp"

namespace sennit::import::onnx {
namespace {

NodeIds matrix_product(Call& call) {
  graph::Builder& builder = call.builder();
  const size_t rank = builder.shape(call.held_input(1).node).size();
  const auto [a, b, zero_point, scale] =
      read_product_operands(call, rank - 1, Arithmetic::integers);
  return {scale_and_bias(builder, builder.matrix_product(a, b, zero_point), scale, std::nullopt)};
}

/// Swaps the last two axes, if that is asked for and there are two.
NodeId transposed_if(graph::Builder& builder, NodeId operand, bool is_asked) {
  const size_t rank = builder.shape(operand).size();
  if (!is_asked || rank < 2) {
    return operand;
  }
  Axes order = identity_order(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return builder.transpose(operand, order);
}

NodeId scaled(graph::Builder& builder, NodeId input, float factor) {
  if (factor == 1) {
    return input;
  }
  return builder.map("scale", {input}, [&](const kernel::Exprs& x) { return x[0] * factor; });
}

std::optional<NodeId> read_addend(Call& call, const Shape& result) {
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

NodeIds gemm(Call& call) {
  graph::Builder& builder = call.builder();
  const bool transposes_b = call.flag("transB");
  auto [a, b, zero_point, scale] =
      read_product_operands(call, transposes_b ? 0 : 1, Arithmetic::integers);
  require(builder.shape(b).size() == 2, "B must be a matrix");
  require(builder.shape(a).size() == 2 || call.opset() >= 29, "A must be a matrix");
  a = transposed_if(builder, a, call.flag("transA"));
  NodeId sums = builder.matrix_product(a, transposed_if(builder, b, transposes_b), zero_point);
  NodeId& takes_alpha = scale ? *scale : sums;
  takes_alpha = scaled(builder, takes_alpha, call.real("alpha", 1));
  return {scale_and_bias(builder, sums, scale, read_addend(call, builder.shape(sums)))};
}

} // namespace

OperatorTable linear_operators() {
  return {{"Gemm", gemm}, {"MatMul", matrix_product}};
}

} // namespace sennit::import::onnx
