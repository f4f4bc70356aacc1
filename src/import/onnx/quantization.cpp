// Quantizing and dequantizing as maps. Per-tensor parameters are part of the code.
#include "import/onnx/quantization.hpp"

#include "kernel/text.hpp"

#include <cmath>

namespace sennit::import::onnx {
namespace {

using graph::Builder;
using graph::NodeId;
using kernel::Expr;
using kernel::Exprs;

/// With a larger scale, a dequantized value could overflow.
constexpr float largest_scale = 0x1p100F;
/// Bounds the recursion on concats of concats.
constexpr int deepest_concat = 8;

std::optional<Scalar> only_element(const Builder& builder, NodeId id) {
  const std::optional<Tensor> tensor =
      volume(builder.shape(id)) == 1 ? builder.value(id) : std::nullopt;
  return tensor ? std::optional(Scalar::load(tensor->element(), tensor->data(), 0)) : std::nullopt;
}

Expr to_f32(Expr x) {
  return convert(x, ElementType::f32);
}

Expr centered(Expr integer, int64_t zero_point) {
  return zero_point == 0 ? to_f32(integer) : to_f32(integer) - zero_point;
}

/// Quantizes with one scale and zero point, which lets it look at where its input comes from.
class Quantizer {
public:
  Quantizer(Builder& builder, const Quantization& quantization, PerTensor parameters)
      : builder_(builder), quantization_(quantization), parameters_(parameters),
        element_(builder[quantization.zero_point].type.element) {}

  NodeId quantize(NodeId input, int depth = 0) {
    if (const auto done = results_.find(input); done != results_.end()) {
      return done->second;
    }
    graph::Node node = builder_[input];
    if (is_dequantized_alike(node)) {
      return node.operands[0];
    }
    if (!node.is<graph::Concat>() || depth == deepest_concat) {
      return results_[input] = add_map(input);
    }
    // Each operand's producer can then write its integers in place.
    for (NodeId& operand : node.operands) {
      operand = quantize(operand, depth + 1);
    }
    node.type.element = element_;
    return results_[input] = builder_.add(std::move(node));
  }

private:
  bool is_dequantized_alike(const graph::Node& node) {
    const auto* map = node.as<graph::Map>();
    if (map == nullptr || builder_[node.operands[0]].type.element != element_) {
      return false;
    }
    const NodeId alike = dequantize(builder_, node.operands[0], quantization_);
    const auto* expected = builder_[alike].as<graph::Map>();
    return expected != nullptr &&
           kernel::digest(*expected->function) == kernel::digest(*map->function);
  }

  NodeId add_map(NodeId input) {
    return builder_.map("quantize", {input}, [&](const Exprs& x) {
      const Expr steps = round_even(x[0] / parameters_.scale);
      return convert(parameters_.zero_point == 0 ? steps : steps + parameters_.zero_point,
                     element_);
    });
  }

  Builder& builder_;
  Quantization quantization_;
  PerTensor parameters_;
  ElementType element_;
  std::map<NodeId, NodeId> results_;
};

} // namespace

std::optional<PerTensor> per_tensor(const Builder& builder, const Quantization& quantization) {
  const std::optional<Scalar> scale = only_element(builder, quantization.scale);
  const std::optional<Scalar> zero_point = only_element(builder, quantization.zero_point);
  if (!scale || !zero_point || is_float(zero_point->type)) {
    return std::nullopt;
  }
  const auto value = static_cast<float>(scale->to_double());
  return std::isnormal(value) && value > 0 && value <= largest_scale
             ? std::optional(PerTensor{value, zero_point->to_integer()})
             : std::nullopt;
}

NodeId quantize(Builder& builder, NodeId input, const Quantization& quantization) {
  if (const std::optional<PerTensor> parameters = per_tensor(builder, quantization)) {
    return Quantizer(builder, quantization, *parameters).quantize(input);
  }
  return builder.map("quantize", {input, quantization.scale, quantization.zero_point},
                     [](const Exprs& x) {
                       return convert(round_even(x[0] / x[1]) + to_f32(x[2]), x[2].type().element);
                     });
}

NodeId dequantize(Builder& builder, NodeId integers, const Quantization& quantization) {
  if (const std::optional<PerTensor> parameters = per_tensor(builder, quantization)) {
    return builder.map("dequantize", {integers}, [&](const Exprs& x) {
      return centered(x[0], parameters->zero_point) * parameters->scale;
    });
  }
  return builder.map(
      "dequantize",
      {builder.widen(integers), quantization.scale, builder.widen(quantization.zero_point)},
      [](const Exprs& x) { return (to_f32(x[0]) - to_f32(x[2])) * x[1]; });
}

NodeId center(Builder& builder, NodeId integers, int64_t zero_point) {
  return builder.map("center", {integers},
                     [&](const Exprs& x) { return centered(x[0], zero_point); });
}

} // namespace sennit::import::onnx
