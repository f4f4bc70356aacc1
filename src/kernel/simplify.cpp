#include "kernel/simplify.hpp"

#include "kernel/lanes.hpp"

#include <utility>

namespace sennit::kernel {
namespace {

std::optional<Scalar> known(Expr expr) {
  return expr.builder->constant_of(expr);
}

/// Whether `expr` is the constant that `number` wraps around to. As a boolean, -1 is true.
bool is(Expr expr, int64_t number) {
  const std::optional<Scalar> scalar = known(expr);
  return scalar && *scalar == Scalar::from_integer(scalar->type, number);
}

Expr as_written(Op op, Expr a, Expr b) {
  return a.builder->compute(op, a.type(), std::array{a, b});
}

Expr fold_constants(Builder& builder, Op op, Type result, std::span<const Expr> operands) {
  std::array<Scalar, 3> scalars;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::optional<Scalar> scalar = known(operands[i]);
    if (!scalar) {
      return {};
    }
    scalars.at(i) = *scalar;
  }
  return builder.constant(fold(op, result.element, {scalars.data(), operands.size()}),
                          result.lanes);
}

/// An integer as `variable + offset`, modulo its width. A constant has no variable.
struct Sum {
  Expr variable;
  uint64_t offset = 0;
};

Sum split(Expr expr) {
  if (const std::optional<Scalar> scalar = known(expr)) {
    return {{}, scalar->bits};
  }
  Builder& builder = *expr.builder;
  if (const auto offset = builder.constant_of(builder.operand_of(expr, Op::add, 1))) {
    return {builder.operand_of(expr, Op::add, 0), offset->bits};
  }
  return {expr};
}

Expr with_offset(Expr variable, uint64_t offset) {
  const Expr constant = variable.builder->as(variable.type(), offset);
  return is(constant, 0) ? variable : as_written(Op::add, variable, constant);
}

Expr add(Expr a, Expr b) {
  const Sum left = split(a);
  const Sum right = split(b);
  Expr variable = left.variable ? left.variable : right.variable;
  if (left.variable && right.variable) {
    variable = as_written(Op::add, left.variable, right.variable);
  }
  return with_offset(variable, left.offset + right.offset);
}

Expr subtract(Expr a, Expr b) {
  const Sum left = split(a);
  const Sum right = split(b);
  const uint64_t offset = left.offset - right.offset;
  if (!right.variable) {
    return with_offset(left.variable, offset);
  }
  if (!left.variable) {
    return as_written(Op::subtract, a.builder->as(a.type(), offset), right.variable);
  }
  if (left.variable.value == right.variable.value) {
    return a.builder->as(a.type(), offset);
  }
  return with_offset(as_written(Op::subtract, left.variable, right.variable), offset);
}

Expr multiply(Expr a, Expr b) {
  const std::optional<Scalar> factor = known(b);
  if (!factor) {
    return {};
  }
  if (factor->bits <= 1) {
    return factor->bits == 0 ? b : a;
  }
  const Sum sum = split(a);
  return with_offset(as_written(Op::multiply, sum.variable, b), sum.offset * factor->bits);
}

/// `bit_and` or `bit_or`, by the constant that changes nothing. Its complement decides the result.
Expr combine_bits(Expr a, Expr b, int64_t neutral) {
  if (is(b, neutral) || a.value == b.value) {
    return a;
  }
  return is(b, ~neutral) ? b : Expr{};
}

/// Identities of two integers or booleans, of which at most one is a constant.
Expr simplify_exact(Op op, Expr a, Expr b) {
  if (known(a) && (op == Op::multiply || op == Op::bit_and || op == Op::bit_or)) {
    std::swap(a, b);
  }
  switch (op) {
  case Op::add:
    return add(a, b);
  case Op::subtract:
    return subtract(a, b);
  case Op::multiply:
    return multiply(a, b);
  case Op::divide:
    return is(b, 1) ? a : Expr{};
  case Op::remainder:
    return is(b, 1) ? a.builder->as(a.type(), 0) : Expr{};
  case Op::bit_and:
    return combine_bits(a, b, -1);
  case Op::bit_or:
    return combine_bits(a, b, 0);
  case Op::bit_xor:
  case Op::shift_left:
  case Op::shift_right:
    return is(b, 0) ? a : Expr{};
  default:
    return {};
  }
}

Expr simplify_select(Expr condition, Expr if_true, Expr if_false) {
  if (const std::optional<Scalar> scalar = known(condition)) {
    return scalar->bits != 0 ? if_true : if_false;
  }
  return if_true.value == if_false.value ? if_true : Expr{};
}

} // namespace

Expr simplify(Builder& builder, Op op, Type result, std::span<const Expr> operands) {
  if (const Expr folded = fold_constants(builder, op, result, operands)) {
    return folded;
  }
  Expr simpler;
  if (op == Op::select) {
    simpler = simplify_select(operands[0], operands[1], operands[2]);
  } else if (op == Op::bit_not) {
    simpler = builder.operand_of(operands[0], Op::bit_not, 0);
  } else if (operands.size() == 2 && !is_float(result.element)) {
    simpler = simplify_exact(op, operands[0], operands[1]);
  }
  return simpler ? simpler : builder.compute(op, result, operands);
}

} // namespace sennit::kernel
