// The rules for SPIR-V's own instructions.
#include "import/shader/arithmetic.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::shader {
namespace {

using kernel::Op;
using X = const Component&;

/// a + b or a - b, with a product on either side fused in where that is allowed.
Expr sum(const Call& call, Expr a, Expr b, bool subtracts = false) {
  kernel::Builder& builder = *a.builder;
  const auto factor = [&](Expr term, size_t i) {
    return builder.operand_of(term, Op::multiply, i);
  };
  if (call.may_contract && factor(b, 0)) {
    return multiply_add(subtracts ? -factor(b, 0) : factor(b, 0), factor(b, 1), a);
  }
  if (call.may_contract && factor(a, 0)) {
    return multiply_add(factor(a, 0), factor(a, 1), subtracts ? -b : b);
  }
  return subtracts ? a - b : a + b;
}

/// Only a power of two has a reciprocal that gives the same results.
Expr divide_floats(Expr a, Expr b) {
  const std::optional<Scalar> known = a.builder->constant_of(b);
  int exponent = 0;
  const bool is_exact = known && std::frexp(known->to_double(), &exponent) == 0.5 &&
                        std::abs(exponent) < std::numeric_limits<float>::max_exponent - 2;
  return is_exact ? a * (1 / b) : a / b;
}

Expr is_nan(Expr value) {
  return not_equal(value, value);
}

Expr is_less_or_greater(X x) {
  const Expr is_less = x[0] < x[1];
  return is_less | (x[1] < x[0]);
}

Expr shift_count(X x) {
  return convert(x[1], x[0].type().element);
}

/// A multiplication is understood by ranges and strides, and becomes a shift again in the end.
Expr shift_left(X x) {
  const Expr count = shift_count(x);
  return count.builder->constant_of(count) ? x[0] * (count.builder->as(count.type(), 1) << count)
                                           : x[0] << count;
}

Expr convert_unsigned(X x) {
  return convert(x.call.ranges.is_natural(x[0]) ? x[0] : as_unsigned(x[0]), x.result());
}

Expr convert_to_unsigned(X x) {
  return convert(x[0], integer_of_size(size_of(x.result()), false));
}

Expr quantize_to_half(X x) {
  const Expr rounded = widen(convert(x[0], ElementType::f16));
  return select(absolute(rounded) < 0x1p-14, rounded * 0, rounded);
}

/// `count` may be the whole width.
Expr low_bits(Expr count, ElementType type) {
  count = convert(count, type);
  const Expr one = count.builder->as(count.type(), 1);
  return select(count < width_of(count), (one << count) - 1, -1);
}

Expr insert_field(X x) {
  const Expr offset = convert(x[2], x.result());
  const Expr mask = low_bits(x[3], x.result()) << offset;
  const Expr kept = x[0] & ~mask;
  return kept | ((x[1] << offset) & mask);
}

Expr extract_field(X x) {
  const Expr mask = low_bits(x[2], x.result());
  return as_signed(as_unsigned(x[0]) >> as_unsigned(convert(x[1], x.result()))) & mask;
}

Expr extract_signed_field(X x) {
  const Expr field = extract_field(x);
  const Expr spare = width_of(field) - convert(x[2], x.result());
  return (field << spare) >> spare;
}

Expr reverse_bits(X x) {
  Expr bits = as_unsigned(x[0]);
  for (int step = 1; step < width_of(bits); step *= 2) {
    const uint64_t mask = ~uint64_t{0} / ((uint64_t{1} << step) + 1);
    const Expr lowered = (bits >> step) & mask;
    bits = lowered | ((bits & mask) << step);
  }
  return bits;
}

template <bool IsSigned>
Exprs multiply_extended(const Call& call) {
  return each_pair(call, [](X x) {
    const int width = width_of(x[0]);
    if (width == 64) {
      fail_unsupported("extended multiplication of 64-bit integers is not supported");
    }
    const auto wide = [](Expr a) {
      return convert(IsSigned ? a : as_unsigned(a), ElementType::i64);
    };
    const Expr left = wide(x[0]);
    const Expr product = left * wide(x[1]);
    return std::array{product, product >> width};
  });
}

/// Scalar operands are four bytes each.
template <bool FirstIsSigned, bool SecondIsSigned>
Exprs integer_dot(const Call& call) {
  const bool is_packed = call.operands[0].size() == 1;
  const auto holds_integers = [](const Type* type) {
    return type->element && is_integer(*type->element);
  };
  require(call.result.is_scalar() && holds_integers(&call.result) &&
              std::ranges::all_of(call.types, holds_integers) &&
              call.operands[0].size() == call.operands[1].size(),
          "an integer dot product needs two lists of integers of one length");
  const ElementType type = call.result.value_type();
  const auto factor = [&](size_t operand, int i, bool is_signed) {
    const Exprs& scalars = call.operands[operand];
    if (is_packed) {
      return convert(unpack_field(scalars[0], i, integer_of_size(1, is_signed)), type);
    }
    return convert(is_signed ? scalars[i] : as_unsigned(scalars[i]), type);
  };
  Expr total = call.operands[0][0].builder->as({type}, 0);
  for (int i = 0; i < (is_packed ? 4 : std::ssize(call.operands[0])); ++i) {
    const Expr left = factor(0, i, FirstIsSigned);
    total = total + left * factor(1, i, SecondIsSigned);
  }
  return {total};
}

Exprs cast_bits(const Call& call) {
  const Exprs& source = call.operands[0];
  const ElementType type = call.result.value_type();
  const auto count = static_cast<size_t>(call.result.size);
  Exprs results;
  for (size_t i = 0; i < count; ++i) {
    if (count == source.size()) {
      results.push_back(reinterpret(source[i], type));
    } else if (count < source.size()) {
      const auto fields =
          std::span(source).subspan(i * source.size() / count, source.size() / count);
      results.push_back(pack_fields({fields.begin(), fields.end()}, width_of(source[0]), type));
    } else {
      const size_t fields = count / source.size();
      const Expr word =
          reinterpret(source[i / fields], integer_of_size(size_of(type) * fields, true));
      const Expr field = word >> (i % fields * 8 * size_of(type));
      results.push_back(reinterpret(convert(field, integer_of_size(size_of(type), true)), type));
    }
  }
  return results;
}

Exprs choose(const Call& call) {
  Exprs results;
  for (size_t i = 0; i < call.operands[1].size(); ++i) {
    const Component x{call, i};
    results.push_back(select(call.ranges.fold(x[0]), x[1], x[2]));
  }
  return results;
}

Exprs extract_component(const Call& call) {
  const Exprs& vector = call.operands[0];
  Expr result = vector[0].builder->as(vector[0].type(), 0);
  for (size_t i = 0; i < vector.size(); ++i) {
    result = select(equal(call.operands[1][0], i), vector[i], result);
  }
  return {result};
}

template <Op Combine>
Exprs reduce(const Call& call) {
  Expr result = call.operands[0][0];
  for (const Expr each : call.operands[0]) {
    result = result.builder->apply(Combine, {result, each});
  }
  return {result};
}

/// Matrices are lists of columns, and `a` has `rows` rows.
Exprs multiply_matrices(const Call& call, size_t rows) {
  const Exprs& a = call.operands[0];
  const Exprs& b = call.operands[1];
  const size_t depth = a.size() / rows;
  Exprs product;
  for (auto column = b.begin(); column != b.end(); column += depth) {
    for (size_t row = 0; row < rows; ++row) {
      Exprs across;
      for (size_t k = 0; k < depth; ++k) {
        across.push_back(a[k * rows + row]);
      }
      product.push_back(dot_product(call, across, {column, column + depth}));
    }
  }
  return product;
}

Exprs multiply_by_matrix(const Call& call) {
  return multiply_matrices(call, call.types[0]->part().count);
}

Exprs multiply_as_row(const Call& call) {
  return multiply_matrices(call, 1);
}

Exprs multiply_as_column(const Call& call) {
  return multiply_matrices(call, call.operands[0].size());
}

Expr transposed(X x) {
  const size_t columns = x.call.types[0]->count;
  const size_t rows = x.call.types[0]->part().count;
  return x.call.operands[0][x.index % columns * rows + x.index / columns];
}

Exprs add_with_carry(const Call& call) {
  return each_pair(call, [](X x) {
    const Expr total = x[0] + x[1];
    return std::array{total, apply_unsigned(x.call.ranges, Op::less, total, x[0])};
  });
}

Exprs subtract_with_borrow(const Call& call) {
  return each_pair(call, [](X x) {
    return std::array{x[0] - x[1], apply_unsigned(x.call.ranges, Op::less, x[0], x[1])};
  });
}

template <Op Kind>
Expr plain(X x) {
  return x.call.operands.size() == 1 ? x[0].builder->apply(Kind, {x[0]})
                                     : x[0].builder->apply(Kind, {x[0], x[1]});
}

template <Op Kind, size_t First>
Expr compare_unsigned(X x) {
  return apply_unsigned(x.call.ranges, Kind, x[First], x[1 - First]);
}

template <Op Kind, bool AreSigned>
Expr divide(X x) {
  return divide_integers(x.call.ranges, Kind, x[0], x[1], AreSigned);
}

Expr unchanged(X x) {
  return x[0];
}

const std::map<spv::Op, Rule>& rules() {
  using enum spv::Op;
  static const std::map<spv::Op, Rule> table{
      {OpIAdd, plain<Op::add>},
      {OpISub, plain<Op::subtract>},
      {OpIMul, plain<Op::multiply>},
      {OpSNegate, +[](X x) { return 0 - x[0]; }},
      {OpSDiv, divide<Op::divide, true>},
      {OpUDiv, divide<Op::divide, false>},
      {OpSRem, divide<Op::remainder, true>},
      {OpUMod, divide<Op::remainder, false>},
      {OpSMod, +[](X x) { return modulo(x.call.ranges, x[0], x[1]); }},
      {OpIAddCarry, add_with_carry},
      {OpISubBorrow, subtract_with_borrow},
      {OpSMulExtended, multiply_extended<true>},
      {OpUMulExtended, multiply_extended<false>},
      {OpSDot, {integer_dot<true, true>, 2}},
      {OpUDot, {integer_dot<false, false>, 2}},
      {OpSUDot, {integer_dot<true, false>, 2}},

      {OpFAdd, +[](X x) { return sum(x.call, x[0], x[1]); }},
      {OpFSub, +[](X x) { return sum(x.call, x[0], x[1], true); }},
      {OpFMul, plain<Op::multiply>},
      {OpFNegate, plain<Op::negate>},
      {OpFDiv, +[](X x) { return divide_floats(x[0], x[1]); }},
      {OpFRem, +[](X x) { return multiply_add(-truncate(x[0] / x[1]), x[1], x[0]); }},
      {OpFMod, +[](X x) { return x[0] - floor(divide_floats(x[0], x[1])) * x[1]; }},
      {OpVectorTimesScalar, plain<Op::multiply>},
      {OpMatrixTimesScalar, plain<Op::multiply>},
      {OpMatrixTimesVector, multiply_by_matrix},
      {OpMatrixTimesMatrix, multiply_by_matrix},
      {OpVectorTimesMatrix, multiply_as_row},
      {OpDot, multiply_as_row},
      {OpOuterProduct, multiply_as_column},
      {OpTranspose, transposed},

      {OpNot, plain<Op::bit_not>},
      {OpBitwiseAnd, plain<Op::bit_and>},
      {OpBitwiseOr, plain<Op::bit_or>},
      {OpBitwiseXor, plain<Op::bit_xor>},
      {OpShiftLeftLogical, shift_left},
      {OpShiftRightArithmetic, +[](X x) { return x[0] >> shift_count(x); }},
      {OpShiftRightLogical,
       +[](X x) { return apply_unsigned(x.call.ranges, Op::shift_right, x[0], shift_count(x)); }},
      {OpBitFieldInsert, insert_field},
      {OpBitFieldUExtract, extract_field},
      {OpBitFieldSExtract, extract_signed_field},
      {OpBitReverse, reverse_bits},
      {OpBitCount, +[](X x) { return count_ones(x[0]); }},

      {OpLogicalNot, plain<Op::bit_not>},
      {OpLogicalAnd, plain<Op::bit_and>},
      {OpLogicalOr, plain<Op::bit_or>},
      {OpLogicalEqual, plain<Op::equal>},
      {OpLogicalNotEqual, plain<Op::not_equal>},
      {OpAny, reduce<Op::bit_or>},
      {OpAll, reduce<Op::bit_and>},
      {OpSelect, {choose, 3, true}},
      {OpVectorExtractDynamic, extract_component},
      {OpVectorInsertDynamic, +[](X x) { return select(equal(x[2], x.index), x[1], x[0]); }},

      {OpIEqual, plain<Op::equal>},
      {OpINotEqual, plain<Op::not_equal>},
      {OpSLessThan, plain<Op::less>},
      {OpSLessThanEqual, plain<Op::less_equal>},
      {OpSGreaterThan, +[](X x) { return x[0] > x[1]; }},
      {OpSGreaterThanEqual, +[](X x) { return x[0] >= x[1]; }},
      {OpULessThan, compare_unsigned<Op::less, 0>},
      {OpULessThanEqual, compare_unsigned<Op::less_equal, 0>},
      {OpUGreaterThan, compare_unsigned<Op::less, 1>},
      {OpUGreaterThanEqual, compare_unsigned<Op::less_equal, 1>},
      {OpFOrdEqual, plain<Op::equal>},
      {OpFOrdNotEqual, is_less_or_greater},
      {OpFOrdLessThan, plain<Op::less>},
      {OpFOrdLessThanEqual, plain<Op::less_equal>},
      {OpFOrdGreaterThan, +[](X x) { return x[0] > x[1]; }},
      {OpFOrdGreaterThanEqual, +[](X x) { return x[0] >= x[1]; }},
      {OpFUnordEqual, +[](X x) { return ~is_less_or_greater(x); }},
      {OpFUnordNotEqual, plain<Op::not_equal>},
      {OpFUnordLessThan, +[](X x) { return ~(x[0] >= x[1]); }},
      {OpFUnordLessThanEqual, +[](X x) { return ~(x[0] > x[1]); }},
      {OpFUnordGreaterThan, +[](X x) { return ~(x[0] <= x[1]); }},
      {OpFUnordGreaterThanEqual, +[](X x) { return ~(x[0] < x[1]); }},
      {OpIsNan, +[](X x) { return is_nan(x[0]); }},
      {OpIsInf, +[](X x) { return equal(absolute(x[0]), HUGE_VAL); }},

      {OpSConvert, unchanged},
      {OpFConvert, unchanged},
      {OpConvertSToF, unchanged},
      {OpConvertFToS, unchanged},
      {OpUConvert, convert_unsigned},
      {OpConvertUToF, convert_unsigned},
      {OpConvertFToU, convert_to_unsigned},
      {OpQuantizeToF16, quantize_to_half},
      {OpBitcast, {cast_bits, 1, true}},
  };
  return table;
}

} // namespace

const Rule* find_rule(spv::Op op) {
  const auto found = rules().find(op);
  return found == rules().end() ? nullptr : &found->second;
}

Exprs evaluate(const Rule& rule, Call call) {
  for (Exprs& operand : call.operands) {
    for (Expr& scalar : operand) {
      scalar = rule.keeps_types ? scalar : widen(scalar);
    }
  }
  Exprs results = rule.whole != nullptr ? rule.whole(call) : Exprs(call.result.size);
  for (size_t i = 0; const Place& place : Place{&call.result}.scalars()) {
    const Expr result = rule.each != nullptr ? rule.each({call, i}) : results.at(i);
    results[i++] = call.ranges.fold(convert(result, place.type->value_type()));
  }
  return results;
}

Exprs each_pair(const Call& call,
                const std::function<std::array<Expr, 2>(const Component&)>& pair) {
  const size_t count = call.operands[0].size();
  Exprs results(2 * count);
  for (size_t i = 0; i < count; ++i) {
    const auto [first, second] = pair({call, i});
    results[i] = first;
    results[count + i] = second;
  }
  return results;
}

Expr dot_product(const Call& call, const Exprs& a, const Exprs& b) {
  Expr total = a[0] * b[0];
  for (size_t i = 1; i < a.size(); ++i) {
    total = sum(call, total, a[i] * b[i]);
  }
  return total;
}

} // namespace sennit::import::shader
