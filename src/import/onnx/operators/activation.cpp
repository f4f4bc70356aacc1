// Activation functions, each a map of plain scalar code.
#include "import/onnx/element_maps.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "kernel/math.hpp"
#include "ops/layers.hpp"

#include <numbers>
#include <utility>

namespace sennit::import::onnx {
namespace {

using kernel::Operand;
using enum Domain;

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

NodeIds parametric_relu(Call& call) {
  Builder& builder = call.builder();
  NodeIds operands{call.input(0), call.input(1)};
  // Before opset 7, a vector of slopes lay along the channels.
  if (const size_t rank = builder.shape(operands[0]).size();
      call.opset() < 7 && rank > 2 && builder.shape(operands[1]).size() == 1) {
    operands[1] = along_channels(builder, operands[1], rank);
  }
  return {combine(builder, operands, "prelu", numbers,
                  [](Expr x, Expr slope) { return leaky_relu(x, slope); })};
}

NodeIds clip(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId input = call.input(0);
  const SizedType type = builder.type(input);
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

} // namespace

OperatorTable activation_operators() {
  // clang-format off
  return {
      {"Affine", unary("affine", floats, [](Expr x, Call& call) {
         return multiply_add(x, call.real("alpha", 1), call.real("beta", 0));
       })},
      {"Celu", unary("celu", floats, celu)},
      {"Clip", clip},
      {"Elu", unary("elu", floats, [](Expr x, Call& call) {
         return elu(x, call.real("alpha", 1));
       })},
      {"GeGLU", gated(unary("gelu", floats, gelu))},
      {"Gelu", unary("gelu", floats, gelu)},
      {"HardSigmoid", unary("hard_sigmoid", floats, [](Expr x, Call& call) {
         return hard_sigmoid(x, call.real("alpha", 0.2F), call.real("beta", 0.5F));
       })},
      {"HardSwish", unary("hard_swish", floats, [](Expr x) {
         return x * hard_sigmoid(x, 1.0F / 6, 0.5F);
       })},
      {"LeakyRelu", unary("leaky_relu", floats, [](Expr x, Call& call) {
         return leaky_relu(x, call.real("alpha", 0.01F));
       })},
      {"Mish", unary("mish", math, [](Expr x) { return x * tanh(softplus(x)); })},
      {"ParametricSoftplus", unary("softplus", math, [](Expr x, Call& call) {
         return softplus(x * call.real("beta", 1)) * call.real("alpha", 1);
       })},
      {"PRelu", parametric_relu},
      {"Relu", unary("relu", numbers, [](Expr x) { return maximum(0, x); })},
      {"ScaledTanh", unary("scaled_tanh", floats, [](Expr x, Call& call) {
         return hyperbolic_tangent(x * call.real("beta", 1)) * call.real("alpha", 1);
       })},
      {"Selu", unary("selu", floats, selu)},
      {"Shrink", unary("shrink", numbers, shrink)},
      {"Sigmoid", unary("sigmoid", floats, logistic)},
      {"Softplus", unary("softplus", math, softplus)},
      {"Softsign", unary("softsign", floats, [](Expr x) { return x / (1 + absolute(x)); })},
      {"SwiGLU", gated(unary("swish", floats, swish))},
      {"Swish", unary("swish", floats, swish)},
      {"ThresholdedRelu", unary("thresholded_relu", floats, [](Expr x, Call& call) {
         return select(x > call.real("alpha", 1), x, 0);
       })},
  };
  // clang-format on
}

} // namespace sennit::import::onnx
