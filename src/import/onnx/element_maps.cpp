#include "import/onnx/element_maps.hpp"

#include <span>

namespace sennit::import::onnx {

using kernel::Expr;
using kernel::Exprs;
using enum Domain;

void require_domain(const graph::Builder& builder, const NodeIds& operands, Domain domain) {
  require_same_element(builder, operands);
  const ElementType element = builder[operands.front()].type.element;
  const bool is_boolean = element == ElementType::boolean;
  require(domain != booleans || is_boolean, "expected booleans");
  require(domain != integers || is_integer(element), "expected integers");
  require(domain != numbers || !is_boolean, "expected numbers");
  require((domain != floats && domain != math) || is_float(element), "expected floats");
  if (domain == math && element == ElementType::f64) {
    fail_unsupported("f64 is not supported");
  }
}

Lowering unary(const char* name, Domain domain, const std::function<Expr(Expr, Call&)>& code) {
  return [=](Call& call) -> NodeIds {
    const NodeIds operands{call.input(0)};
    require_domain(call.builder(), operands, domain);
    return {call.builder().map(name, operands, [&](const Exprs& x) { return code(x[0], call); })};
  };
}

Lowering unary(const char* name, Domain domain, Expr (*code)(Expr)) {
  return unary(name, domain, [code](Expr x, Call&) { return code(x); });
}

NodeId combine(graph::Builder& builder, const NodeIds& operands, const char* name, Domain domain,
               BinaryCode code) {
  require_domain(builder, operands, domain);
  NodeId result = operands.front();
  for (const NodeId next : std::span(operands).subspan(1)) {
    result = builder.map(name, {result, next}, [&](const Exprs& x) { return code(x[0], x[1]); });
  }
  return result;
}

Lowering binary(const char* name, Domain domain, BinaryCode code) {
  return [=](Call& call) -> NodeIds {
    return {combine(call.builder(), {call.input(0), call.input(1)}, name, domain, code)};
  };
}

Lowering variadic(const char* name, BinaryCode code) {
  return [=](Call& call) -> NodeIds {
    return {combine(call.builder(), call.inputs(), name, numbers, code)};
  };
}

} // namespace sennit::import::onnx
