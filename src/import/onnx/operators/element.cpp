// Element-wise operators, each a map of plain scalar code through which NaN passes.
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "kernel/math.hpp"

#include <cmath>
#include <numbers>

namespace sennit::import::onnx {
namespace {

using kernel::Operand;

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

/// For code that reads attributes.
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

using BinaryCode = Expr (*)(Expr, Expr);

/// Combines the operands from the left, with one map per pair.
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

Expr add(Expr x, Expr y) {
  return x + y;
}

/// `minimum` and `maximum` pass on a NaN in their second operand; this adds the first.
Expr unless_nan(Expr x, Expr result) {
  return is_float(x.type().element) ? select(not_equal(x, x), x, result) : result;
}

Expr clamp(Expr x, Operand low, Operand high) {
  return minimum(high, maximum(low, x));
}

Expr leaky_relu(Expr x, Operand slope) {
  return select(x < 0, x * slope, x);
}

Expr elu(Expr x, float alpha, float width = 1) {
  return x.builder->branch(
      x < 0, [&] { return (exponential(width == 1 ? x : x / width) - 1) * alpha; },
      [&] { return x; });
}

Expr celu(Expr x, Call& call) {
  const float alpha = call.real("alpha", 1);
  return elu(x, alpha, alpha);
}

Expr selu(Expr x, Call& call) {
  return elu(x, call.real("alpha", 1.67326319F)) * call.real("gamma", 1.05070102F);
}

Expr hard_sigmoid(Expr x, float alpha, float beta) {
  return clamp(multiply_add(x, alpha, beta), 0, 1);
}

Expr softplus(Expr x) {
  // Below this, 1 + small keeps few of its digits, and two terms of the series are better.
  constexpr float series_limit = 0x1p-8F;
  const Expr small = exp(-absolute(x));
  return maximum(0, x) + x.builder->branch(
                             small < series_limit, [&] { return small * (1 - small * 0.5); },
                             [&] { return log(1 + small); });
}

Expr gelu(Expr x, Call& call) {
  using std::numbers::sqrt2;
  if (call.choice<bool>("approximate", {{"none", false}, {"tanh", true}})) {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and cancels nothing.
    constexpr double factor = 2 * sqrt2 * std::numbers::inv_sqrtpi;
    return x * logistic(x * multiply_add(x * x, 0.044715 * factor, factor));
  }
  return x * multiply_add(error_function(x * (1 / sqrt2)), 0.5, 0.5);
}

Expr swish(Expr x, Call& call) {
  return x * logistic(x * call.real("alpha", 1));
}

/// An activation of input 0, times input 1.
Lowering gated(Lowering activation) {
  return [activation = std::move(activation)](Call& call) -> NodeIds {
    require_shape(call.builder(), call.input(1), call.builder().shape(call.input(0)), "B");
    return {product_of(call.builder(), activation(call)[0], call.input(1))};
  };
}

Expr shrink(Expr x, Call& call) {
  const float bound = call.real("lambd", 0.5F);
  const float bias = call.real("bias", 0);
  const ElementType element = x.type().element;
  const Expr real = is_float(element) ? x : convert(x, ElementType::f64);
  return convert(select(real < -bound, real + bias, select(real > bound, real - bias, 0)), element);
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
  using enum ElementType;
  constexpr int64_t fraction = (int64_t{1} << 52) - 1;
  constexpr int64_t sign_bit = std::numeric_limits<int64_t>::min();
  const Expr dividend = convert(x, f64);
  const Expr divisor = absolute(convert(y, f64));
  const Expr is_defined = (absolute(dividend) < HUGE_VAL) & (divisor > 0);
  const Expr rest = x.builder->repeat({absolute(dividend)}, [&](const Exprs& left) {
    const Expr level =
        bit_cast((bit_cast(left[0], i64) & ~fraction) | (bit_cast(divisor, i64) & fraction), f64);
    const Expr step = select(level > left[0], level * 0.5, level);
    const Expr next = select(left[0] >= divisor, left[0] - step, left[0]);
    return Exprs{is_defined & (next >= divisor), next};
  })[0];
  const Expr signed_rest =
      bit_cast(bit_cast(rest, i64) | (bit_cast(dividend, i64) & sign_bit), f64);
  return convert(select(is_defined, signed_rest, NAN), x.type().element);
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

NodeIds mod(Call& call) {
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

NodeIds clip(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId input = call.input(0);
  const TensorType type = builder.type(input);
  const auto bound = [&](std::string_view name, size_t index, Scalar open) {
    if (call.opset() < 11) {
      const std::optional<float> value = call.attribute<float>(name);
      return builder.scalar(value ? Scalar::from_double(type.element, *value) : open);
    }
    const std::optional<NodeId> given = call.optional_input(index);
    return given ? builder.reshape(*given, {}) : builder.scalar(open);
  };
  const NodeIds operands{input, bound("min", 1, lowest(type.element)),
                         bound("max", 2, highest(type.element))};
  require_domain(builder, operands, numbers);
  return {builder.map("clip", operands, [](const Exprs& x) { return clamp(x[0], x[1], x[2]); })};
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

NodeIds power(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId base = call.input(0);
  const NodeId exponent = call.input(1);
  require_domain(builder, {base}, numbers);
  if (element_count(builder.shape(exponent)) == 1 && builder[exponent].is<graph::Constant>()) {
    const Tensor value = *builder.value(exponent);
    const double number = Scalar::load(value.element(), value.data(), 0).to_double();
    if (const std::optional<NodeId> result = constant_power(builder, base, number)) {
      const Shape shape = graph::broadcast_shapes(builder.shape(base), value.shape());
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

NodeIds cast_to(Call& call, ElementType element) {
  // These two apply to 8-bit floats only.
  call.ignore("saturate");
  call.ignore("round_mode");
  call.declare_results(element);
  return {call.builder().convert(call.input(0), element)};
}

NodeIds cast(Call& call) {
  return cast_to(call, element_of_code(required(call.attribute<int64_t>("to"), "to")));
}

NodeIds reinterpret(Call& call) {
  Builder& builder = call.builder();
  const Value input = call.held_input(0);
  const ElementType element = element_of_code(required(call.attribute<int64_t>("to"), "to"));
  require(size_of(element) == size_of(input.element), element, " has another size");
  // `Builder::map` would widen 16-bit floats.
  kernel::Builder code("bit_cast");
  const Expr given = code.parameter({input.element});
  const Expr bits = input.element == ElementType::boolean ? convert(given, ElementType::u8) : given;
  const Expr result =
      element == ElementType::boolean ? convert(bits, element) : bit_cast(bits, element);
  call.declare_results(element);
  return {builder.add({graph::Map{std::make_shared<kernel::Function>(code.finish({result}))},
                       {input.as(builder, input.element)},
                       {element, builder.shape(input.node)}})};
}

NodeIds cast_like(Call& call) {
  return cast_to(call, call.held_input(1).element);
}

NodeIds identity(Call& call) {
  return {call.input(0)};
}

/// Of a tensor, or of an input that is left out. There are no optional values.
NodeIds is_present(Call& call) {
  const bool is_given = call.optional_input(0).has_value();
  return {filled(call.builder(), ElementType::boolean, is_given ? 1 : 0)};
}

NodeIds dropout(Call& call) {
  graph::Builder& builder = call.builder();
  call.ignore("ratio");
  call.ignore("seed");
  const bool has_ratio = call.optional_input(1).has_value();
  if (call.has_input(2) && call.scalar_input(2).bits != 0 &&
      (!has_ratio || call.scalar_input(1).to_double() != 0)) {
    fail_unsupported("training mode is not supported, unless the ratio is zero");
  }
  const NodeId input = call.input(0);
  const ElementType mask = call.opset() < 10 ? builder[input].type.element : ElementType::boolean;
  const NodeId kept = builder.scalar(Scalar::from_double(mask, 1));
  return {input, builder.broadcast(kept, builder.shape(input))};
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
      {"BitCast", reinterpret},
      {"BitShift", bit_shift},
      {"BitwiseAnd", binary("and", integers, [](Expr x, Expr y) { return x & y; })},
      {"BitwiseNot", unary("not", integers, [](Expr x) { return ~x; })},
      {"BitwiseOr", binary("or", integers, [](Expr x, Expr y) { return x | y; })},
      {"BitwiseXor", binary("xor", integers, [](Expr x, Expr y) { return x ^ y; })},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Ceil", unary("ceiling", floats, kernel::ceiling)},
      {"Celu", unary("celu", floats, celu)},
      {"Clip", clip},
      {"Cos", unary("cos", floats, cosine)},
      {"Cosh", unary("cosh", math, kernel::cosh)},
      {"Div", binary("divide", numbers, [](Expr x, Expr y) { return x / y; })},
      {"Dropout", dropout},
      {"Elu", unary("elu", floats, [](Expr x, Call& call) {
         return elu(x, call.real("alpha", 1));
       })},
      {"Equal", binary("equal", any, [](Expr x, Expr y) { return equal(x, y); })},
      {"Erf", unary("erf", floats, error_function)},
      {"Exp", unary("exp", floats, exponential)},
      {"Expm1", unary("exp_less_one", floats, exp_less_one)},
      {"Floor", unary("floor", floats, kernel::floor)},
      {"GeGLU", gated(unary("gelu", floats, gelu))},
      {"Gelu", unary("gelu", floats, gelu)},
      {"Greater", binary("greater", numbers, [](Expr x, Expr y) { return x > y; })},
      {"GreaterOrEqual", binary("greater_equal", numbers, [](Expr x, Expr y) { return x >= y; })},
      {"HardSigmoid", unary("hard_sigmoid", floats, [](Expr x, Call& call) {
         return hard_sigmoid(x, call.real("alpha", 0.2F), call.real("beta", 0.5F));
       })},
      {"HardSwish", unary("hard_swish", floats, [](Expr x) {
         return x * hard_sigmoid(x, 1.0F / 6, 0.5F);
       })},
      {"Identity", keeping_form(identity)},
      {"IsInf", unary("is_infinite", floats, is_infinite)},
      {"IsNaN", unary("is_nan", floats, [](Expr x) { return not_equal(x, x); })},
      {"LeakyRelu", unary("leaky_relu", floats, [](Expr x, Call& call) {
         return leaky_relu(x, call.real("alpha", 0.01F));
       })},
      {"Less", binary("less", numbers, [](Expr x, Expr y) { return x < y; })},
      {"LessOrEqual", binary("less_equal", numbers, [](Expr x, Expr y) { return x <= y; })},
      {"Log", unary("log", floats, logarithm)},
      {"Log1p", unary("log_of_one_plus", floats, log_of_one_plus)},
      {"Max", variadic("maximum", [](Expr x, Expr y) { return unless_nan(x, maximum(x, y)); })},
      {"Mean", mean},
      {"Min", variadic("minimum", [](Expr x, Expr y) { return unless_nan(x, minimum(x, y)); })},
      {"Mish", unary("mish", math, [](Expr x) { return x * tanh(softplus(x)); })},
      {"Mod", mod},
      {"Mul", binary("multiply", numbers, [](Expr x, Expr y) { return x * y; })},
      {"Neg", unary("negate", numbers, [](Expr x) { return -x; })},
      {"Not", unary("not", booleans, [](Expr x) { return ~x; })},
      {"OptionalGetElement", keeping_form(identity)},
      {"OptionalHasElement", is_present},
      {"Or", binary("or", booleans, [](Expr x, Expr y) { return x | y; })},
      {"PRelu", binary("prelu", numbers, [](Expr x, Expr slope) { return leaky_relu(x, slope); })},
      {"Pow", power},
      {"Reciprocal", unary("reciprocal", floats, [](Expr x) { return 1 / x; })},
      {"Relu", unary("relu", numbers, [](Expr x) { return maximum(0, x); })},
      {"Round", unary("round", floats, kernel::round_even)},
      {"Selu", unary("selu", floats, selu)},
      {"Shrink", unary("shrink", numbers, shrink)},
      {"Sigmoid", unary("sigmoid", floats, logistic)},
      {"Sign", unary("sign", numbers, sign)},
      {"Sin", unary("sin", floats, sine)},
      {"Sinh", unary("sinh", math, kernel::sinh)},
      {"Softplus", unary("softplus", math, softplus)},
      {"Softsign", unary("softsign", floats, [](Expr x) { return x / (1 + absolute(x)); })},
      {"Sqrt", unary("square_root", floats, kernel::square_root)},
      {"Sub", binary("subtract", numbers, [](Expr x, Expr y) { return x - y; })},
      {"Sum", variadic("add", add)},
      {"SwiGLU", gated(unary("swish", floats, swish))},
      {"Swish", unary("swish", floats, swish)},
      {"Tan", unary("tan", math, kernel::tan)},
      {"Tanh", unary("tanh", floats, hyperbolic_tangent)},
      {"ThresholdedRelu", unary("thresholded_relu", floats, [](Expr x, Call& call) {
         return select(x > call.real("alpha", 1), x, 0);
       })},
      {"Where", where},
      {"Xor", binary("xor", booleans, [](Expr x, Expr y) { return x ^ y; })},
  };
  // clang-format on
}

} // namespace sennit::import::onnx
