// The operators and functions on `Expr`, which append to the builder of their operands.
#include "base/error.hpp"
#include "kernel/builder.hpp"
#include "kernel/float8.hpp"
#include "kernel/operations.hpp"
#include "kernel/simplify.hpp"
#include "kernel/text.hpp"

namespace sennit::kernel {
namespace {

Expr lane_wise(Op op, const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) {
    if (operand.expr()) {
      return operand.expr().builder->apply(op, operands);
    }
  }
  fail_internal(describe(op).name, " needs an operand that is an Expr");
}

} // namespace

Type Expr::type() const {
  ensure(builder != nullptr, "an operand is missing");
  return builder->type_of(value);
}

Expr operator+(Operand a, Operand b) {
  return lane_wise(Op::add, {a, b});
}

Expr operator-(Operand a, Operand b) {
  return lane_wise(Op::subtract, {a, b});
}

Expr operator*(Operand a, Operand b) {
  return lane_wise(Op::multiply, {a, b});
}

Expr operator/(Operand a, Operand b) {
  return lane_wise(Op::divide, {a, b});
}

Expr operator%(Operand a, Operand b) {
  return lane_wise(Op::remainder, {a, b});
}

Expr operator&(Operand a, Operand b) {
  return lane_wise(Op::bit_and, {a, b});
}

Expr operator|(Operand a, Operand b) {
  return lane_wise(Op::bit_or, {a, b});
}

Expr operator^(Operand a, Operand b) {
  return lane_wise(Op::bit_xor, {a, b});
}

Expr operator<<(Expr a, Operand b) {
  return lane_wise(Op::shift_left, {a, b});
}

Expr operator>>(Expr a, Operand b) {
  return lane_wise(Op::shift_right, {a, b});
}

Expr operator<(Operand a, Operand b) {
  return lane_wise(Op::less, {a, b});
}

Expr operator<=(Operand a, Operand b) {
  return lane_wise(Op::less_equal, {a, b});
}

Expr operator>(Operand a, Operand b) {
  return lane_wise(Op::less, {b, a});
}

Expr operator>=(Operand a, Operand b) {
  return lane_wise(Op::less_equal, {b, a});
}

Expr operator-(Expr a) {
  return lane_wise(Op::negate, {a});
}

Expr operator~(Expr a) {
  return lane_wise(Op::bit_not, {a});
}

Expr equal(Operand a, Operand b) {
  return lane_wise(Op::equal, {a, b});
}

Expr not_equal(Operand a, Operand b) {
  return lane_wise(Op::not_equal, {a, b});
}

Expr minimum(Operand a, Operand b) {
  return lane_wise(Op::minimum, {a, b});
}

Expr maximum(Operand a, Operand b) {
  return lane_wise(Op::maximum, {a, b});
}

Expr multiply_add(Operand a, Operand b, Operand c) {
  return lane_wise(Op::multiply_add, {a, b, c});
}

Expr exact_multiply_add(Operand a, Operand b, Operand c) {
  return lane_wise(Op::exact_multiply_add, {a, b, c});
}

Expr select(Expr condition, Operand if_true, Operand if_false) {
  return lane_wise(Op::select, {condition, if_true, if_false});
}

Expr absolute(Expr a) {
  return lane_wise(Op::absolute, {a});
}

Expr square_root(Expr a) {
  return lane_wise(Op::square_root, {a});
}

Expr floor(Expr a) {
  return lane_wise(Op::floor, {a});
}

Expr ceiling(Expr a) {
  return lane_wise(Op::ceiling, {a});
}

Expr round_even(Expr a) {
  return lane_wise(Op::round_even, {a});
}

Expr convert(Expr a, ElementType element) {
  const Type type = a.type().with_element(element);
  if (type == a.type()) {
    return a;
  }
  if (is_float8(a.type().element)) {
    return convert(widen_float8(a), element);
  }
  return is_float8(element) ? narrow_to_float8(a, element)
                            : simplify(*a.builder, Op::convert, type, {&a, 1});
}

Expr bit_cast(Expr a, ElementType element) {
  const Type source = a.type();
  if (source.element == element) {
    return a;
  }
  const size_t bytes = size_of(source.element) * static_cast<size_t>(source.lanes);
  ensure(bytes % size_of(element) == 0, "cannot bit-cast ", source, " to ", element);
  const Type type{element, static_cast<int>(bytes / size_of(element))};
  const std::optional<Scalar> known = a.builder->constant_of(a);
  if (known && (type.lanes == source.lanes || known->bits == 0)) {
    return a.builder->constant({element, known->bits}, type.lanes);
  }
  return a.builder->compute(Op::bit_cast, type, {&a, 1});
}

Expr splat(Expr a, int lanes) {
  const Type type = a.type().with_lanes(lanes);
  return a.builder->as(type, a);
}

Expr shuffle(Expr a, Expr b, std::vector<int64_t> lanes) {
  const Type type = a.type().with_lanes(static_cast<int>(lanes.size()));
  return a.builder->emit(Op::shuffle, type, {a, b}, std::move(lanes));
}

Expr extract(Expr a, int lane) {
  const Type type = a.type();
  ensure(lane >= 0 && lane < type.lanes, type, " has no lane ", lane);
  if (const std::optional<Scalar> known = a.builder->constant_of(a)) {
    return a.builder->constant(*known);
  }
  return type.lanes == 1 ? a : a.builder->emit(Op::extract, type.with_lanes(1), {a}, {lane});
}

Expr any(Expr mask) {
  if (const Expr scalar = mask.builder->operand_of(mask, Op::splat, 0)) {
    return scalar;
  }
  if (mask.type().lanes == 1 || mask.builder->constant_of(mask)) {
    return extract(mask, 0);
  }
  return mask.builder->compute(Op::any, condition_type, {&mask, 1});
}

Expr first_true(Expr mask) {
  return mask.builder->compute(Op::first_true, {ElementType::i32}, {&mask, 1});
}

Expr true_bits(Expr mask) {
  if (const std::optional<Scalar> known = mask.builder->constant_of(mask)) {
    const uint64_t all = (uint64_t{1} << mask.type().lanes) - 1;
    return mask.builder->constant({ElementType::i32, known->bits != 0 ? all : 0});
  }
  return mask.builder->compute(Op::true_bits, {ElementType::i32}, {&mask, 1});
}

Expr pick(Expr a, Expr lanes) {
  const int count = lanes.type().lanes;
  if (a.type().lanes == 1 || a.builder->constant_of(a)) {
    return splat(extract(a, 0), count);
  }
  return a.builder->compute(Op::pick, a.type().with_lanes(count), std::array{a, lanes});
}

Expr lookup(Expr index, std::vector<int64_t> table) {
  return index.builder->emit(Op::lookup, index.type(), {index}, std::move(table));
}

Expr dot(Expr sums, Expr a, Expr b) {
  const Type type = sums.type();
  return sums.builder->compute(Op::dot, type, std::array{sums, a, b});
}

Expr saturating_dot(Expr a, Expr b) {
  const Type type{ElementType::i16, a.type().lanes / 2};
  return a.builder->compute(Op::saturating_dot, type, std::array{a, b});
}

} // namespace sennit::kernel
