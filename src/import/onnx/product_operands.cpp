// Takes the quantization of a product's operands apart, into zero points and one scale.
#include "import/onnx/product_operands.hpp"

#include "import/onnx/compressed_weights.hpp"
#include "ops/layers.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::onnx {
namespace {

using graph::Builder;
using kernel::Exprs;

bool holds_bytes(const Builder& builder, NodeId id) {
  return size_of(builder[id].type.element) == 1 && is_integer(builder[id].type.element);
}

bool are_integer_weights(const Builder& builder, NodeId integers, const Quantization& quantization,
                         size_t output_axis) {
  const Sizes scales = builder.shape(quantization.scale);
  const auto is_constant = [&](NodeId id) { return builder[id].is<graph::Constant>(); };
  return holds_bytes(builder, integers) && builder.shape(integers).size() >= 2 &&
         std::ranges::all_of(NodeIds{integers, quantization.scale, quantization.zero_point},
                             is_constant) &&
         (scales.empty() || scales[output_axis] == volume(scales));
}

Tensor elements_of(const Builder& builder, NodeId constant) {
  return std::get<graph::Constant>(builder[constant].operation).dense();
}

template <typename Byte>
bool differences_fit_i8(const Tensor& weights, const Tensor& zero_points) {
  return std::ranges::equal(
      weights.values<Byte>(), zero_points.values<Byte>(),
      [](Byte weight, Byte zero) { return std::in_range<int8_t>(weight - zero); });
}

/// The weights less their zero points, in the narrowest type that the arithmetic allows.
NodeId center_weights(Builder& builder, NodeId weights, NodeId zero_point, Arithmetic arithmetic) {
  using enum ElementType;
  ElementType element = f32;
  if (arithmetic == Arithmetic::integers) {
    const bool is_i8 = builder[weights].type.element == i8;
    const Tensor zero_points = elements_of(builder, zero_point);
    if (is_i8 && std::ranges::count(zero_points.values<int8_t>(), 0) == zero_points.size()) {
      return weights;
    }
    const auto fit_i8 = is_i8 ? differences_fit_i8<int8_t> : differences_fit_i8<uint8_t>;
    const NodeId spread = builder.broadcast(zero_point, builder.shape(weights));
    element = fit_i8(elements_of(builder, weights), elements_of(builder, spread)) ? i8 : i16;
  }
  return builder.map("center", {weights, zero_point}, [&](const Exprs& x) {
    return convert(convert(x[0], i32) - convert(x[1], i32), element);
  });
}

} // namespace

bool has_only_weights_quantized(Call& call, size_t output_axis) {
  const Builder& builder = call.builder();
  const Value& input = call.held_input(0);
  const Value& weights = call.packed_input(1);
  if (!weights.quantization || !is_quantized_constant(builder, weights) ||
      weights.shape(builder).size() != 2 || input.element != weights.element) {
    return false;
  }
  return weights.packed || !input.quantization || !per_tensor(builder, *input.quantization) ||
         !holds_bytes(builder, input.node) ||
         !are_integer_weights(builder, weights.node, *weights.quantization, output_axis);
}

ProductOperands read_product_operands(Call& call, size_t output_axis, Arithmetic arithmetic) {
  Builder& builder = call.builder();
  const Value input = call.held_input(0);
  const Value weights = call.held_input(1);
  require(input.element == weights.element, "the operands must have one element type, but have ",
          input.element, " and ", weights.element);
  if (!is_float(input.element)) {
    fail_unsupported("only floats are supported");
  }
  if (!weights.quantization) {
    // Constants of f16 and bf16 are converted as they are packed.
    const bool is_constant = builder[weights.node].is<graph::Constant>();
    return {call.input(0), is_constant ? weights.node : call.input(1)};
  }
  const Quantization& quantization = *weights.quantization;
  const std::optional<PerTensor> activations =
      input.quantization ? per_tensor(builder, *input.quantization) : std::nullopt;
  if (!activations || !holds_bytes(builder, input.node) ||
      !are_integer_weights(builder, weights.node, quantization, output_axis)) {
    return {call.input(0), call.input(1)};
  }
  const NodeId scales =
      builder.reshape(quantization.scale, {volume(builder.shape(quantization.scale))});
  const NodeId scale =
      builder.map("scale", {scales}, [&](const Exprs& x) { return x[0] * activations->scale; });
  const NodeId centered =
      center_weights(builder, weights.node, quantization.zero_point, arithmetic);
  if (arithmetic == Arithmetic::integers) {
    return {input.node, centered, activations->zero_point, scale};
  }
  return {center(builder, input.node, activations->zero_point), centered, 0, scale};
}

NodeId scale_and_bias(Builder& builder, NodeId sums, std::optional<NodeId> scale,
                      std::optional<NodeId> bias) {
  if (!scale) {
    return bias ? add_bias(builder, sums, *bias) : sums;
  }
  if (!bias) {
    return builder.map("rescale", {sums, *scale},
                       [](const Exprs& x) { return convert(x[0], ElementType::f32) * x[1]; });
  }
  return builder.map("rescale", {sums, *scale, builder.widen(*bias)}, [](const Exprs& x) {
    return multiply_add(convert(x[0], ElementType::f32), x[1], x[2]);
  });
}

} // namespace sennit::import::onnx
