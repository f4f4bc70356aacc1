// Turns scalar code into the lowering of an element-wise operator.
#pragma once

#include "import/onnx/call.hpp"

#include <functional>

namespace sennit::import::onnx {

/// The element types that an operator takes.
enum class Domain {
  any,
  booleans,
  integers,
  numbers,
  floats,
  /// The floats that the math functions cover, which is all but f64.
  math,
};

/// Also checks that the operands have one element type.
void require_domain(const graph::Builder& builder, const NodeIds& operands, Domain domain);

using BinaryCode = kernel::Expr (*)(kernel::Expr, kernel::Expr);

/// Combines the operands from the left, with one map per pair.
NodeId combine(graph::Builder& builder, const NodeIds& operands, const char* name, Domain domain,
               BinaryCode code);

// `name` is that of the element function, which `sennit explain` shows.
Lowering unary(const char* name, Domain domain, kernel::Expr (*code)(kernel::Expr));
/// For code that reads attributes.
Lowering unary(const char* name, Domain domain,
               const std::function<kernel::Expr(kernel::Expr, Call&)>& code);
Lowering binary(const char* name, Domain domain, BinaryCode code);
/// Takes one or more numbers.
Lowering variadic(const char* name, BinaryCode code);

} // namespace sennit::import::onnx
