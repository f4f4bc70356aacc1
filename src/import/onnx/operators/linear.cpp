// Matrix products.
#include "import/layers.hpp"
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

NodeIds matrix_product(Call& call) {
  require_same_element(call.builder(), {call.input(0), call.input(1)});
  return {call.builder().matrix_product(call.input(0), call.input(1))};
}

/// Swaps the last two axes, if the attribute asks for it and there are two.
NodeId gemm_operand(Call& call, size_t index, std::string_view attribute) {
  const NodeId operand = call.input(index);
  const size_t rank = call.builder().shape(operand).size();
  if (!call.flag(attribute) || rank < 2) {
    return operand;
  }
  Axes order = identity_order(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return call.builder().transpose(operand, order);
}

NodeId scaled(graph::Builder& builder, NodeId input, float factor) {
  if (factor == 1) {
    return input;
  }
  return builder.map("scale", {input}, [&](const kernel::Exprs& x) { return x[0] * factor; });
}

NodeIds gemm(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId a = gemm_operand(call, 0, "transA");
  const NodeId b = gemm_operand(call, 1, "transB");
  require_same_element(builder, {a, b});
  require(builder.shape(b).size() == 2, "B must be a matrix");
  require(builder.shape(a).size() == 2 || call.opset() >= 29, "A must be a matrix");
  const NodeId product = scaled(builder, builder.matrix_product(a, b), call.real("alpha", 1));

  const float beta = call.real("beta", 1);
  const std::optional<NodeId> c = call.optional_input(2);
  if (!c || beta == 0) {
    return {product};
  }
  require_same_element(builder, {a, *c});
  require_broadcast_to(builder, *c, builder.shape(product));
  return {add_bias(builder, product, scaled(builder, *c, beta))};
}

} // namespace

OperatorTable linear_operators() {
  return {{"Gemm", gemm}, {"MatMul", matrix_product}};
}

} // namespace sennit::import::onnx
