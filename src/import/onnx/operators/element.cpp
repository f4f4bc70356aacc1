// Arithmetic, logic and math functions, each a map of plain scalar code through which NaN passes.
#include "import/onnx/element_maps.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "kernel/math.hpp"

#include <cmath>
#include <limits>

namespace sennit::import::onnx {
namespace {

using enum Domain;

Expr add(Expr x, Expr y) {
  return x + y;
}

/// `minimum` and `maximum` pass on a NaN in their second operand; this adds the first.
Expr unless_nan(Expr x, Expr result) {
  return is_float(x.type().element) ? select(not_equal(x, x), x, result) : result;
}

Expr sign(Expr x) {
  const Expr one = x.builder->as(x.type(), 1);
  return select(x > 0, one, select(x < 0, -one, x));
}

Expr is_infinite(Expr x, Call& call) {
  const Expr never = x.builder->constant(Scalar{ElementType::boolean});
  return (call.flag("detect_positive", true) ? equal(x, HUGE_VAL) : never) |
         (call.flag("detect_negative", true) ? equal(x, -HUGE_VAL) : never);
}

/// As C's `fmod`. Each round subtracts the divisor times a power of two, which is exact.
Expr float_remainder(Expr x, Expr y) {
  const bool is_wide = x.type().element == ElementType::f64;
  const ElementType integer = is_wide ? ElementType::i64 : ElementType::i32;
  const int fraction_bits = is_wide ? 52 : 23;
  const int64_t fraction = (int64_t{1} << fraction_bits) - 1;
  const double lift = std::ldexp(1.0, fraction_bits);
  const auto bits = [&](Expr value) { return bit_cast(value, integer); };
  const auto real = [&](Expr value) { return bit_cast(value, x.type().element); };
  const Expr divisor = absolute(y);
  // A denormal has no leading one, so its digits come from a multiple that is normal.
  const Expr digits = bits(select(bits(divisor) <= fraction, divisor * lift, divisor));
  const Expr is_defined = (absolute(x) < HUGE_VAL) & (divisor > 0);
  const Expr rest = x.builder->repeat({absolute(x)}, [&](const Exprs& left) {
    const Expr is_tiny = bits(left[0]) <= fraction;
    const Expr lifted = select(is_tiny, left[0] * lift, left[0]);
    const Expr level = real((bits(lifted) & ~fraction) | (digits & fraction));
    const Expr step = select(level > lifted, level * 0.5, level);
    const Expr lowered = select(is_tiny, step * (1.0 / lift), step);
    const Expr next = select(left[0] >= divisor, left[0] - lowered, left[0]);
    return Exprs{is_defined & (next >= divisor), next};
  })[0];
  const Expr sign = bits(x) ^ bits(absolute(x));
  return select(is_defined, real(bits(rest) | sign), NAN);
}

/// The remainder that has the dividend's sign.
Expr truncated_remainder(Expr x, Expr y) {
  return is_float(x.type().element) ? float_remainder(x, y) : x % y;
}

/// The remainder that has the divisor's sign.
Expr modulo(Expr x, Expr y) {
  const Expr rest = truncated_remainder(x, y);
  const Expr zero = x.builder->as(x.type(), 0);
  return select(equal(rest, 0), select(y < 0, -zero, zero),
                select((rest < 0) ^ (y < 0), rest + y, rest));
}

NodeIds divide(Call& call) {
  call.require_divisors(call.input(1));
  return binary("divide", numbers, [](Expr x, Expr y) { return x / y; })(call);
}

NodeIds mod(Call& call) {
  call.require_divisors(call.input(1));
  return (call.flag("fmod") ? binary("remainder", numbers, truncated_remainder)
                            : binary("modulo", numbers, modulo))(call);
}

/// A count beyond the width shifts everything out.
template <bool is_left>
Expr shift(Expr x, Expr count) {
  const size_t width = 8 * size_of(x.type().element);
  const Expr fits = (count >= 0) & (count < width);
  return is_left ? select(fits, x << count, 0) : select(fits, x >> count, x >> (width - 1) >> 1);
}

NodeIds bit_shift(Call& call) {
  required(call.attribute<std::string>("direction"), "direction");
  const auto code =
      call.choice<BinaryCode>("direction", {{"LEFT", shift<true>}, {"RIGHT", shift<false>}});
  return binary("shift", integers, code)(call);
}

NodeIds mean(Call& call) {
  const NodeIds operands = call.inputs();
  const NodeId sum = combine(call.builder(), operands, "add", floats, add);
  return {
      call.builder().map("average", {sum}, [&](const Exprs& x) { return x[0] / operands.size(); })};
}

NodeIds where(Call& call) {
  graph::Builder& builder = call.builder();
  require_domain(builder, {call.input(0)}, booleans);
  return {chosen(builder, call.input(0), call.input(1), call.input(2))};
}

/// By repeated squaring.
Expr whole_power(Expr x, int exponent) {
  if (exponent < 0) {
    return 1 / whole_power(x, -exponent);
  }
  if (exponent <= 1) {
    return exponent == 1 ? x : x.builder->as(x.type(), 1);
  }
  const Expr root = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

/// Absent unless `exponent` is one that multiplications or a square root can raise to.
std::optional<NodeId> constant_power(graph::Builder& builder, NodeId base, double exponent) {
  const bool has_floats = is_float(builder[base].type.element);
  if (exponent == 0.5 && has_floats) {
    return builder.map("square_root", {base}, [](const Exprs& x) { return square_root(x[0]); });
  }
  // The rounding errors of a float grow with the exponent.
  const double largest = has_floats ? 8 : 64;
  if (exponent != std::floor(exponent) || std::abs(exponent) > largest) {
    return std::nullopt;
  }
  return builder.map(exponent == 2 ? "square" : "whole_power", {base},
                     [&](const Exprs& x) { return whole_power(x[0], static_cast<int>(exponent)); });
}

/// By repeated squaring, which wraps around. A negative exponent truncates towards zero.
Expr integer_power(Expr base, Expr exponent) {
  const Expr one = base.builder->as(base.type(), 1);
  const Expr power =
      base.builder->repeat({one, base, bit_cast(exponent, ElementType::u64)}, [](const Exprs& x) {
        return Exprs{x[2] > 1, select(equal(x[2] & 1, 1), x[0] * x[1], x[0]), x[1] * x[1],
                     x[2] >> 1};
      })[0];
  return select((exponent < 0) & not_equal(absolute(base), 1), 0, power);
}

/// Truncated. What rounding alone keeps from being whole, such as 9^1.5, counts as whole.
Expr real_power(Expr base, Expr exponent) {
  const Expr power = raised(convert(base, ElementType::f64), exponent);
  const Expr nearest = round_even(power);
  const Expr is_whole = absolute(power - nearest) <= absolute(nearest) * 0x1p-46;
  return convert(select(is_whole, nearest, power), base.type().element);
}

bool may_be_negative(graph::Builder& builder, NodeId numbers) {
  const std::optional<Tensor> known = builder.value(numbers);
  return !known || known->size() != 1 ||
         Scalar::load(known->element(), known->data(), 0).to_double() < 0;
}

NodeIds power(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId base = call.input(0);
  const NodeId exponent = call.input(1);
  require_domain(builder, {base}, numbers);
  if (is_integer(element_of(builder, base)) && may_be_negative(builder, exponent)) {
    call.require_divisors(builder.map("divisor", {base, exponent},
                                      [](const Exprs& x) { return select(x[1] < 0, x[0], 1); }));
  }
  if (volume(builder.shape(exponent)) == 1 && builder.value(exponent)) {
    const Tensor value = *builder.value(exponent);
    const double number = Scalar::load(value.element(), value.data(), 0).to_double();
    if (const std::optional<NodeId> result = constant_power(builder, base, number)) {
      const Sizes shape = graph::broadcast_shapes(builder.shape(base), value.shape());
      return {builder.broadcast(*result, shape)};
    }
  }
  const ElementType element = builder[base].type.element;
  if (is_integer(element) && is_integer(element_of(builder, exponent))) {
    return {builder.map("integer_power", {base, builder.convert(exponent, ElementType::i64)},
                        [](const Exprs& x) { return integer_power(x[0], x[1]); })};
  }
  if (is_integer(element)) {
    return {builder.map("real_power", {base, builder.convert(exponent, ElementType::f64)},
                        [](const Exprs& x) { return real_power(x[0], x[1]); })};
  }
  const ElementType computed = element == ElementType::f64 ? element : ElementType::f32;
  return {builder.map("power", {base, builder.convert(exponent, computed)},
                      [](const Exprs& x) { return raised(x[0], x[1]); })};
}

} // namespace

OperatorTable element_operators() {
  // clang-format off
  return {
      {"Abs", unary("absolute", numbers, kernel::absolute)},
      {"Acos", unary("acos", math, kernel::acos)},
      {"Acosh", unary("acosh", math, kernel::acosh)},
      {"Add", binary("add", numbers, add)},
      {"And", binary("and", booleans, [](Expr x, Expr y) { return x & y; })},
      {"Asin", unary("asin", math, kernel::asin)},
      {"Asinh", unary("asinh", math, kernel::asinh)},
      {"Atan", unary("atan", math, kernel::atan)},
      {"Atanh", unary("atanh", math, kernel::atanh)},
      {"BitShift", bit_shift},
      {"BitwiseAnd", binary("and", integers, [](Expr x, Expr y) { return x & y; })},
      {"BitwiseNot", unary("not", integers, [](Expr x) { return ~x; })},
      {"BitwiseOr", binary("or", integers, [](Expr x, Expr y) { return x | y; })},
      {"BitwiseXor", binary("xor", integers, [](Expr x, Expr y) { return x ^ y; })},
      {"Ceil", unary("ceiling", floats, kernel::ceiling)},
      {"Cos", unary("cos", floats, cosine)},
      {"Cosh", unary("cosh", math, kernel::cosh)},
      {"Div", divide},
      {"Equal", binary("equal", any, [](Expr x, Expr y) { return equal(x, y); })},
      {"Erf", unary("erf", floats, error_function)},
      {"Exp", unary("exp", floats, exponential)},
      {"Expm1", unary("exp_less_one", floats, exp_less_one)},
      {"Floor", unary("floor", floats, kernel::floor)},
      {"Greater", binary("greater", numbers, [](Expr x, Expr y) { return x > y; })},
      {"GreaterOrEqual", binary("greater_equal", numbers, [](Expr x, Expr y) { return x >= y; })},
      {"IsInf", unary("is_infinite", floats, is_infinite)},
      {"IsNaN", unary("is_nan", floats, [](Expr x) { return not_equal(x, x); })},
      {"Less", binary("less", numbers, [](Expr x, Expr y) { return x < y; })},
      {"LessOrEqual", binary("less_equal", numbers, [](Expr x, Expr y) { return x <= y; })},
      {"Log", unary("log", floats, logarithm)},
      {"Log1p", unary("log_of_one_plus", floats, log_of_one_plus)},
      {"Max", variadic("maximum", [](Expr x, Expr y) { return unless_nan(x, maximum(x, y)); })},
      {"Mean", mean},
      {"Min", variadic("minimum", [](Expr x, Expr y) { return unless_nan(x, minimum(x, y)); })},
      {"Mod", mod},
      {"Mul", binary("multiply", numbers, [](Expr x, Expr y) { return x * y; })},
      {"Neg", unary("negate", numbers, [](Expr x) { return -x; })},
      {"Not", unary("not", booleans, [](Expr x) { return ~x; })},
      {"Or", binary("or", booleans, [](Expr x, Expr y) { return x | y; })},
      {"Pow", power},
      {"Reciprocal", unary("reciprocal", floats, [](Expr x) { return 1 / x; })},
      {"Round", unary("round", floats, kernel::round_even)},
      {"Sign", unary("sign", numbers, sign)},
      {"Sin", unary("sin", floats, sine)},
      {"Sinh", unary("sinh", math, kernel::sinh)},
      {"Sqrt", unary("square_root", floats, kernel::square_root)},
      {"Sub", binary("subtract", numbers, [](Expr x, Expr y) { return x - y; })},
      {"Sum", variadic("add", add)},
      {"Tan", unary("tan", math, kernel::tan)},
      {"Tanh", unary("tanh", floats, hyperbolic_tangent)},
      {"Where", where},
      {"Xor", binary("xor", booleans, [](Expr x, Expr y) { return x ^ y; })},
  };
  // clang-format on
}

} // namespace sennit::import::onnx
