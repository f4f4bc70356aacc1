#include "import/onnx/compressed_weights.hpp"

#include "graph/compressed.hpp"

#include <cmath>
#include <numeric>

namespace sennit::import::onnx {
namespace {

using graph::Code;
using graph::CompressedProduct;
using graph::Constant;
using enum ElementType;

const Constant& constant_of(const Builder& builder, NodeId id) {
  return std::get<Constant>(builder[id].operation);
}

std::optional<Code> code_of(const Builder& builder, const Value& value) {
  static const std::map<ElementType, Code> codes{
      {u8, Code::u8}, {i8, Code::i8}, {f8e4m3, Code::e4m3}, {f8e5m2, Code::e5m2}};
  const auto found = codes.find(element_of(builder, value.node));
  if (value.packed) {
    return value.packed->code;
  }
  return found != codes.end() ? std::optional(found->second) : std::nullopt;
}

/// The bytes in the tensor's shape, but for a shorter last axis. Nothing if rows share bytes.
std::optional<NodeId> rows_of_bytes(Builder& builder, const Value& value) {
  if (!value.packed) {
    Constant bytes = constant_of(builder, value.node);
    bytes.storage = Tensor::borrow({u8, bytes.storage.shape()}, bytes.storage.data(),
                                   std::make_shared<Tensor>(bytes.storage));
    bytes.identity = digest_of(bytes.identity, u8);
    return builder.constant(bytes);
  }
  Shape shape = value.packed->shape;
  if (shape.empty() || shape.back() % codes_per_byte(value.packed->code) != 0) {
    return std::nullopt;
  }
  shape.back() /= codes_per_byte(value.packed->code);
  return builder.reshape(value.node, shape);
}

/// How many neighbours along axis 1 are sure to be equal.
int64_t run_length(const Builder& builder, NodeId matrix) {
  const Factors& factors = constant_of(builder, matrix).view.axes[1];
  return !factors.empty() && factors.back().stride == 0 ? factors.back().extent : Size(1);
}

/// The value of all its elements, if that is one small whole number.
std::optional<int64_t> uniform_integer(const Builder& builder, NodeId matrix) {
  const Constant& constant = constant_of(builder, matrix);
  const auto repeats = [](const Factors& factors) {
    return std::ranges::all_of(factors, [](const Factor& factor) { return factor.stride == 0; });
  };
  if (!std::ranges::all_of(constant.view.axes, repeats)) {
    return std::nullopt;
  }
  const double value =
      Scalar::load(constant.storage.element(), constant.storage.data(), constant.view.offset)
          .to_double();
  return value == std::floor(value) && std::abs(value) < 256
             ? std::optional(static_cast<int64_t>(value))
             : std::nullopt;
}

std::optional<NodeId> compressed_product(Builder& builder, NodeId rows, const Value& weights,
                                         size_t inputs_axis, bool may_round) {
  const std::optional<Code> code = code_of(builder, weights);
  if (!code || !is_quantized_constant(builder, weights) || volume(weights.shape(builder)) == 0) {
    return std::nullopt;
  }
  const Axes order{1 - inputs_axis, inputs_axis};
  const auto for_each_weight = [&](NodeId parameter) {
    return builder.transpose(builder.broadcast(parameter, weights.shape(builder)), order);
  };
  const NodeId scales = for_each_weight(weights.quantization->scale);
  const NodeId zero_points = for_each_weight(weights.quantization->zero_point);
  const int64_t block =
      std::gcd(std::gcd(run_length(builder, scales), run_length(builder, zero_points)),
               CompressedProduct::largest_block);
  const std::optional<NodeId> bytes = rows_of_bytes(builder, weights);
  if (!bytes || block < CompressedProduct::least_block) {
    return std::nullopt;
  }
  const auto for_each_block = [&](NodeId parameter) {
    const Sizes shape = builder.shape(parameter);
    return picked(builder, builder.reshape(parameter, {shape[0], shape[1] / block, block}), 2, 0);
  };
  const std::optional<int64_t> zero_point = uniform_integer(builder, zero_points);
  NodeIds operands{with_rank(builder, rows, 2), builder.transpose(*bytes, order),
                   for_each_block(scales)};
  if (!zero_point) {
    const NodeId each = for_each_block(zero_points);
    operands.push_back(is_integer(*code) ? each : builder.convert(each, f32));
  }
  const NodeId product = builder.compressed_product(
      {*code, inputs_axis, block, zero_point.value_or(0), may_round && is_integer(*code)},
      operands);
  return builder.shape(rows).size() == 1 ? picked(builder, product, 0, 0) : product;
}

} // namespace

bool is_quantized_constant(const Builder& builder, const Value& value) {
  return value.quantization &&
         std::ranges::all_of(
             NodeIds{value.node, value.quantization->scale, value.quantization->zero_point},
             [&](NodeId id) {
               return builder[id].is<Constant>() && !builder[id].has_open_sizes();
             });
}

NodeId spread_over_blocks(Builder& builder, NodeId parameters, size_t axis, int64_t block,
                          Size extent) {
  return builder.slice(stretched(builder, parameters, axis, block), axis, 0, extent);
}

NodeId multiply_quantized(Builder& builder, NodeId rows, const Value& weights, size_t inputs_axis,
                          bool may_round) {
  const Sizes shape = builder.shape(rows);
  require(!shape.empty() && shape.back() == weights.shape(builder)[inputs_axis],
          "expected as many columns on the left as rows on the right");
  if (const std::optional<NodeId> product =
          compressed_product(builder, rows, weights, inputs_axis, may_round)) {
    return *product;
  }
  return builder.matrix_product(rows,
                                moved_axis(builder, weights.as(builder, f32), inputs_axis, 0));
}

NodeId gather_quantized(Builder& builder, Value data, NodeId indices, size_t axis) {
  const Sizes shape = data.shape(builder);
  const std::optional<NodeId> bytes =
      data.packed && axis + 1 < shape.size() ? rows_of_bytes(builder, data) : std::nullopt;
  NodeId codes = builder.gather(bytes ? *bytes : data.unpacked(builder).node, indices, axis);
  if (bytes && data.packed) {
    codes = unpack(builder, codes, builder.shape(codes).size() - 1, data.packed->code);
  }
  const auto gathered = [&](NodeId parameter) {
    return builder.gather(builder.broadcast(parameter, shape), indices, axis);
  };
  const Quantization quantization = required(data.quantization, "scales");
  return dequantize(builder, codes,
                    {gathered(quantization.scale), gathered(quantization.zero_point)});
}

} // namespace sennit::import::onnx
