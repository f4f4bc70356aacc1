#include "optimize/round_trips.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::optimize {
namespace {

using kernel::Expr;
using kernel::Op;

/// Null unless `expr` is the result of `op`.
Expr operand(Expr expr, Op op, size_t position) {
  return expr ? expr.builder->operand_of(expr, op, position) : Expr{};
}

/// A value as `rest op offset` with a constant offset, which is 0 for any other value.
struct Shifted {
  Expr rest;
  double offset = 0;
};

Shifted split(Expr expr, Op op) {
  const Expr right = operand(expr, op, 1);
  const std::optional<Scalar> offset = right ? right.builder->constant_of(right) : std::nullopt;
  return offset ? Shifted{operand(expr, op, 0), offset->to_double()} : Shifted{expr};
}

bool is_f32(Expr expr) {
  return expr && expr.type().element == ElementType::f32;
}

Expr cancel_round_trip(Expr expr) {
  const auto [widened, subtracted] = split(expr, Op::subtract);
  const Expr integer = operand(widened, Op::convert, 0);
  const auto [rounded, zero] = split(operand(integer, Op::convert, 0), Op::add);
  if (!is_f32(expr) || !is_f32(rounded) || !operand(rounded, Op::round_even, 0)) {
    return expr;
  }
  const ElementType element = integer.type().element;
  const double low = lowest(element).to_double();
  const double high = highest(element).to_double();
  if (!is_integer(element) || size_of(element) > 2 || zero != subtracted ||
      zero != std::clamp(std::floor(zero), low, high)) {
    return expr;
  }
  // A NaN converts to the integer 0, which the clamp gives only where that is the lowest.
  const Expr clamped = minimum(maximum(rounded, low - zero), high - zero);
  return is_signed(element) ? select(equal(rounded, rounded), clamped, -zero) : clamped;
}

bool is_straight_line(const kernel::Function& function) {
  const auto has_regions = [](const kernel::Instruction& each) { return !each.regions.empty(); };
  return function.body.blocks.size() == 1 &&
         std::ranges::none_of(function.body.blocks[0].instructions, has_regions);
}

} // namespace

Expr inline_without_round_trips(kernel::Builder& builder, const kernel::Function& function,
                                const kernel::Exprs& arguments) {
  if (!is_straight_line(function)) {
    return builder.inline_call(function, arguments)[0];
  }
  kernel::Exprs values(function.types.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    values[function.body.parameters[i].id] = arguments[i];
  }
  for (const kernel::Instruction& instruction : function.body.blocks[0].body()) {
    kernel::Exprs operands;
    for (const kernel::Value value : instruction.operands) {
      operands.push_back(values[value.id]);
    }
    values[instruction.results[0].id] =
        cancel_round_trip(builder.replay(function, instruction, operands));
  }
  return values[function.results()[0].id];
}

} // namespace sennit::optimize
