// The rules for GLSL.std.450. Each is at least as precise as Vulkan demands.
#include "import/shader/arithmetic.hpp"
#include "kernel/math.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <numbers>

namespace sennit::import::shader {
namespace {

using kernel::Op;
using X = const Component&;

template <Expr (*Function)(Expr)>
Expr unary(X x) {
  return Function(x[0]);
}

Expr constant_like(Expr model, double number) {
  return model.builder->as(model.type(), number);
}

Expr sign(Expr value) {
  const Expr not_positive = select(value < 0, -1, value);
  return select(value > 0, 1, not_positive);
}

/// As on GPUs, a constant wins over a NaN, so `max(0.0, x)` is never one.
template <Op Kind>
Expr extreme(X x) {
  kernel::Builder& builder = *x[0].builder;
  return builder.constant_of(x[0]) ? builder.apply(Kind, {x[1], x[0]})
                                   : builder.apply(Kind, {x[0], x[1]});
}

Expr extreme_number(Op op, Expr a, Expr b) {
  const Expr result = a.builder->apply(op, {a, b});
  return select(equal(b, b), result, a);
}

Expr clamp_unsigned(X x) {
  const Expr raised = apply_unsigned(x.call.ranges, Op::maximum, x[0], x[1]);
  return apply_unsigned(x.call.ranges, Op::minimum, raised, x[2]);
}

Expr smooth_step(X x) {
  const Expr distance = x[2] - x[0];
  const Expr t = clamp(distance / (x[1] - x[0]), 0, 1);
  const Expr square = t * t;
  return square * multiply_add(t, -2, 3);
}

/// Vulkan defines the precision by this formula. Like GPU compilers, it spares small powers.
Expr power(X x) {
  const std::optional<Scalar> exponent = x[1].builder->constant_of(x[1]);
  const double known = exponent ? exponent->to_double() : -1;
  if (known == 0.5) {
    return square_root(x[0]);
  }
  if (known == 0 || known == 1 || known == 2 || known == 3 || known == 4) {
    Expr product = constant_like(x[0], 1);
    for (int i = 0; i < known; ++i) {
      product = i == 0 ? x[0] : product * x[0];
    }
    return product;
  }
  return kernel::exp2(x[1] * kernel::log2(x[0]));
}

/// How a float of 32 or 64 bits is encoded.
struct Encoding {
  ElementType integer;
  int fraction_bits;
  int64_t bias;
};

Encoding encoding_of(Expr value) {
  return width_of(value) == 64 ? Encoding{ElementType::i64, 52, 1023}
                               : Encoding{ElementType::i32, 23, 127};
}

Exprs split_exponent(const Call& call) {
  return each_pair(call, [](X x) {
    const auto [integer, fraction_bits, bias] = encoding_of(x[0]);
    const Expr bits = bit_cast(x[0], integer);
    const Expr exponent = ((bits >> fraction_bits) & (2 * bias + 1)) - (bias - 1);
    const Expr mantissa = bit_cast(bits - (exponent << fraction_bits), x[0].type().element);
    const Expr is_zero = equal(x[0], 0);
    return std::array{select(is_zero, x[0], mantissa), select(is_zero, 0, exponent)};
  });
}

/// The power of two may lie outside the range of floats, but neither of its halves does.
Expr scale_by_exponent(X x) {
  const Encoding encoding = encoding_of(x[0]);
  const int64_t limit = 2 * (encoding.bias - 1);
  const Expr exponent = clamp(convert(x[1], encoding.integer), -limit, limit);
  const auto scale = [&](Expr value, Expr by) {
    return value * bit_cast((by + encoding.bias) << encoding.fraction_bits, value.type().element);
  };
  const Expr half = exponent >> 1;
  const Expr partly = scale(x[0], half);
  return scale(partly, exponent - half);
}

Exprs split_fraction(const Call& call) {
  return each_pair(call, [](X x) {
    const Expr whole = truncate(x[0]);
    return std::array{x[0] - whole, whole};
  });
}

Expr highest_one(Expr integer) {
  Expr smeared = as_unsigned(integer);
  for (int step = 1; step < width_of(integer); step *= 2) {
    smeared = smeared | (smeared >> step);
  }
  return count_ones(smeared) - 1;
}

Expr lowest_one(Expr integer) {
  return highest_one(integer & -integer);
}

template <ElementType Field>
Exprs pack(const Call& call) {
  Exprs fields;
  for (const Expr value : call.operands[0]) {
    fields.push_back(is_float(Field) ? convert(value, Field) : from_fraction(value, Field));
  }
  return {pack_fields(fields, static_cast<int>(8 * size_of(Field)), ElementType::i32)};
}

template <ElementType Field>
Expr unpack(X x) {
  const Expr field = unpack_field(x[0], static_cast<int>(x.index), Field);
  return is_float(Field) ? field : to_fraction(field, Field);
}

/// Vectors are combined component by component.
Exprs map(const Call& call, const std::function<Expr(X)>& function) {
  Exprs results;
  for (size_t i = 0; i < call.operands[0].size(); ++i) {
    results.push_back(function({call, i}));
  }
  return results;
}

Expr dot_of(const Call& call, size_t a, size_t b) {
  return dot_product(call, call.operands[a], call.operands[b]);
}

Expr length(const Call& call, const Exprs& vector) {
  return vector.size() == 1 ? absolute(vector[0]) : square_root(dot_product(call, vector, vector));
}

Expr distance(X x) {
  return length(x.call, map(x.call, [](X each) { return each[0] - each[1]; }));
}

Expr cross(X x) {
  const Component next{x.call, x.index + 1};
  const Component last{x.call, x.index + 2};
  const Expr minuend = next[0] * last[1];
  return minuend - last[0] * next[1];
}

Expr refract(X x) {
  const Expr ratio = convert(x[2], x[0].type().element);
  const Expr cosine = dot_of(x.call, 0, 1);
  const Expr sine_squared = 1 - cosine * cosine;
  const Expr k = 1 - ratio * ratio * sine_squared;
  const Expr along = ratio * x[0];
  const Expr across = multiply_add(ratio, cosine, square_root(k));
  const Expr bent = along - across * x[1];
  return select(k < 0, 0, bent);
}

Expr determinant(const Exprs& matrix, size_t order);

/// The signed determinant of what is left without a column and a row.
Expr cofactor(const Exprs& matrix, size_t order, size_t column, size_t row) {
  Exprs rest;
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (i / order != column && i % order != row) {
      rest.push_back(matrix[i]);
    }
  }
  const Expr minor = determinant(rest, order - 1);
  return (column + row) % 2 == 0 ? minor : -minor;
}

Expr determinant(const Exprs& matrix, size_t order) {
  Expr total = order == 1 ? matrix[0] : matrix[0] * cofactor(matrix, order, 0, 0);
  for (size_t row = 1; row < order; ++row) {
    total = total + matrix[row] * cofactor(matrix, order, 0, row);
  }
  return total;
}

Expr invert(X x) {
  const Exprs& matrix = x.call.operands[0];
  const size_t order = x.call.types[0]->count;
  const Expr scale = 1 / determinant(matrix, order);
  return cofactor(matrix, order, x.index % order, x.index / order) * scale;
}

const std::map<uint32_t, Rule>& rules() {
  static const std::map<uint32_t, Rule> table{
      {GLSLstd450Round, unary<kernel::round_even>},
      {GLSLstd450RoundEven, unary<kernel::round_even>},
      {GLSLstd450Trunc, unary<truncate>},
      {GLSLstd450Floor, unary<kernel::floor>},
      {GLSLstd450Ceil, unary<kernel::ceiling>},
      {GLSLstd450Fract, +[](X x) { return x[0] - floor(x[0]); }},
      {GLSLstd450FAbs, unary<kernel::absolute>},
      {GLSLstd450SAbs, unary<kernel::absolute>},
      {GLSLstd450FSign, unary<sign>},
      {GLSLstd450SSign, +[](X x) { return clamp(x[0], -1, 1); }},
      {GLSLstd450Modf, split_fraction},
      {GLSLstd450ModfStruct, split_fraction},
      {GLSLstd450Frexp, split_exponent},
      {GLSLstd450FrexpStruct, split_exponent},
      {GLSLstd450Ldexp, scale_by_exponent},

      {GLSLstd450Radians, +[](X x) { return x[0] * (std::numbers::pi / 180); }},
      {GLSLstd450Degrees, +[](X x) { return x[0] * (180 / std::numbers::pi); }},
      {GLSLstd450Sin, unary<kernel::sin>},
      {GLSLstd450Cos, unary<kernel::cos>},
      {GLSLstd450Tan, unary<kernel::tan>},
      {GLSLstd450Asin, unary<kernel::asin>},
      {GLSLstd450Acos, unary<kernel::acos>},
      {GLSLstd450Atan, unary<kernel::atan>},
      {GLSLstd450Atan2, +[](X x) { return kernel::atan2(x[0], x[1]); }},
      {GLSLstd450Sinh, unary<kernel::sinh>},
      {GLSLstd450Cosh, unary<kernel::cosh>},
      {GLSLstd450Tanh, unary<kernel::tanh>},
      {GLSLstd450Asinh, unary<kernel::asinh>},
      {GLSLstd450Acosh, unary<kernel::acosh>},
      {GLSLstd450Atanh, unary<kernel::atanh>},
      {GLSLstd450Pow, power},
      {GLSLstd450Exp, unary<kernel::exp>},
      {GLSLstd450Log, unary<kernel::log>},
      {GLSLstd450Exp2, unary<kernel::exp2>},
      {GLSLstd450Log2, unary<kernel::log2>},
      {GLSLstd450Sqrt, unary<kernel::square_root>},
      {GLSLstd450InverseSqrt, +[](X x) { return 1 / square_root(x[0]); }},

      {GLSLstd450FMin, extreme<Op::minimum>},
      {GLSLstd450FMax, extreme<Op::maximum>},
      {GLSLstd450SMin, extreme<Op::minimum>},
      {GLSLstd450SMax, extreme<Op::maximum>},
      {GLSLstd450UMin, +[](X x) { return apply_unsigned(x.call.ranges, Op::minimum, x[0], x[1]); }},
      {GLSLstd450UMax, +[](X x) { return apply_unsigned(x.call.ranges, Op::maximum, x[0], x[1]); }},
      {GLSLstd450NMin, +[](X x) { return extreme_number(Op::minimum, x[0], x[1]); }},
      {GLSLstd450NMax, +[](X x) { return extreme_number(Op::maximum, x[0], x[1]); }},
      {GLSLstd450FClamp, +[](X x) { return clamp(x[0], x[1], x[2]); }},
      {GLSLstd450SClamp, +[](X x) { return clamp(x[0], x[1], x[2]); }},
      {GLSLstd450UClamp, clamp_unsigned},
      {GLSLstd450NClamp,
       +[](X x) {
         return extreme_number(Op::minimum, extreme_number(Op::maximum, x[0], x[1]), x[2]);
       }},
      {GLSLstd450FMix, +[](X x) { return interpolate(x[0], x[1], x[2]); }},
      {GLSLstd450Step, +[](X x) { return select(x[1] < x[0], 0, constant_like(x[0], 1)); }},
      {GLSLstd450SmoothStep, smooth_step},
      {GLSLstd450Fma, +[](X x) { return multiply_add(x[0], x[1], x[2]); }},

      {GLSLstd450FindILsb, unary<lowest_one>},
      {GLSLstd450FindUMsb, unary<highest_one>},
      {GLSLstd450FindSMsb, +[](X x) { return highest_one(x[0] ^ (x[0] >> (width_of(x[0]) - 1))); }},
      {GLSLstd450PackSnorm4x8, pack<ElementType::i8>},
      {GLSLstd450PackUnorm4x8, pack<ElementType::u8>},
      {GLSLstd450PackSnorm2x16, pack<ElementType::i16>},
      {GLSLstd450PackUnorm2x16, pack<ElementType::u16>},
      {GLSLstd450PackHalf2x16, pack<ElementType::f16>},
      {GLSLstd450PackDouble2x32, *find_rule(spv::Op::OpBitcast)},
      {GLSLstd450UnpackSnorm4x8, unpack<ElementType::i8>},
      {GLSLstd450UnpackUnorm4x8, unpack<ElementType::u8>},
      {GLSLstd450UnpackSnorm2x16, unpack<ElementType::i16>},
      {GLSLstd450UnpackUnorm2x16, unpack<ElementType::u16>},
      {GLSLstd450UnpackHalf2x16, unpack<ElementType::f16>},
      {GLSLstd450UnpackDouble2x32, *find_rule(spv::Op::OpBitcast)},

      // What these compute for every component is emitted once, as the builder shares it.
      {GLSLstd450Length, +[](X x) { return length(x.call, x.call.operands[0]); }},
      {GLSLstd450Distance, distance},
      {GLSLstd450Cross, cross},
      {GLSLstd450Normalize, +[](X x) { return x[0] * (1 / length(x.call, x.call.operands[0])); }},
      {GLSLstd450FaceForward, +[](X x) { return select(dot_of(x.call, 2, 1) < 0, x[0], -x[0]); }},
      {GLSLstd450Reflect, +[](X x) { return multiply_add(-2 * dot_of(x.call, 0, 1), x[1], x[0]); }},
      {GLSLstd450Refract, refract},
      {GLSLstd450Determinant,
       +[](X x) { return determinant(x.call.operands[0], x.call.types[0]->count); }},
      {GLSLstd450MatrixInverse, invert},
  };
  return table;
}

} // namespace

const Rule* find_extended_rule(uint32_t number) {
  const auto found = rules().find(number);
  return found == rules().end() ? nullptr : &found->second;
}

} // namespace sennit::import::shader
