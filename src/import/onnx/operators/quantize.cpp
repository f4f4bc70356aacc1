// Quantizing and dequantizing, and the products that take integers.
#include "import/onnx/compressed_weights.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/quantized_inputs.hpp"
#include "import/onnx/windows.hpp"
#include "ops/layers.hpp"
#include "ops/sums.hpp"

#include <utility>

namespace sennit::import::onnx {
namespace {

bool is_narrow_integer(ElementType element) {
  return is_integer(element) && size_of(element) <= 2;
}

/// Unlike `Call::input`, it leaves f16 as it is.
NodeId zero_point_input(Call& call) {
  const Value& given = call.held_input(2);
  return given.as(call.builder(), given.element);
}

/// Gives each element of input 0 the parameters of its block.
Quantization read_blocks(Call& call, ElementType integers, int64_t size) {
  Builder& builder = call.builder();
  const Sizes data = call.packed_input(0).shape(builder);
  const size_t axis = resolve_axis(call.integer("axis", 1), data.size());
  require(size > 0, "'block_size' is ", size);
  size = std::clamp<int64_t>(data[axis], 1, size);
  Sizes blocks = data;
  blocks[axis] = divide_up(data[axis], size);
  const auto spread = [&](NodeId parameter, std::string_view name) {
    require_shape(builder, parameter, blocks, name);
    // It then counts as one for the whole tensor, which may go on to take any other shape.
    if (volume(data) == 1) {
      return builder.reshape(parameter, {});
    }
    return spread_over_blocks(builder, parameter, axis, size, data[axis]);
  };
  const NodeId zero_point =
      call.has_input(2) ? zero_point_input(call) : filled(builder, integers, 0, blocks);
  require(element_of(builder, zero_point) == integers, "the zero point must hold ", integers);
  return {spread(as_f32(builder, call.input(1)), "scale"), spread(zero_point, "zero_point")};
}

/// Reads inputs 1 and 2, and shapes them to broadcast against input 0.
Quantization read_quantization(Call& call, ElementType integers) {
  Builder& builder = call.builder();
  if (const int64_t size = call.integer("block_size", 0); size != 0) {
    return read_blocks(call, integers, size);
  }
  const SizedType scale = builder.type(call.input(1));
  const Size count = volume(scale.shape);
  require(is_float(scale.element) && scale.shape.size() <= 1, "the scale is ", scale,
          ", expected a float or a vector of them");
  const int64_t given_axis = call.integer("axis", 1);
  Sizes shape;
  if (count != 1) {
    const Sizes data = call.packed_input(0).shape(builder);
    const size_t axis = resolve_axis(given_axis, data.size());
    require_length("scale", count, data[axis]);
    shape.assign(data.size(), 1);
    shape[axis] = count;
  }
  const NodeId zero_point = call.has_input(2)
                                ? zero_point_input(call)
                                : builder.broadcast(builder.scalar(Scalar{integers}), {count});
  const SizedType actual = builder.type(zero_point);
  require(actual.element == integers && volume(actual.shape) == count, "the zero point is ", actual,
          ", expected ", SizedType{integers, scale.shape});
  return {builder.reshape(builder.convert(call.input(1), ElementType::f32), shape),
          builder.reshape(zero_point, shape)};
}

/// Or f16, which holds the `fnuz` floats.
bool is_narrow_float(ElementType element) {
  return element == ElementType::f16 || (is_float(element) && size_of(element) == 1);
}

struct QuantizedType {
  /// What holds the results.
  ElementType element = ElementType::u8;
  std::optional<graph::Code> code;
  std::optional<Float8> float8;
};

QuantizedType quantized_type(Call& call) {
  QuantizedType result;
  if (const int64_t type = call.integer("output_dtype", 0); type != 0) {
    result.code = packed_code(type);
    result.float8 = float8_of(type);
    result.element = result.code     ? element_for(*result.code)
                     : result.float8 ? element_for(*result.float8)
                                     : element_of_code(type);
  } else if (call.has_input(2)) {
    const Value& zero_point = call.packed_input(2);
    result = {zero_point.element,
              zero_point.packed ? std::optional(zero_point.packed->code) : std::nullopt,
              zero_point.kind_of_float8()};
  }
  if (result.float8 ? result.float8 == Float8::e8m0 : !is_narrow_integer(result.element)) {
    fail_unsupported("only integers of up to 16 bits and signed floats of 8 bits are supported");
  }
  return result;
}

NodeIds quantize_linear(Call& call) {
  const bool saturates = call.flag("saturate", true);
  if (const int64_t code = call.integer("precision", 0);
      code != 0 && element_of_code(code) != ElementType::f32) {
    fail_unsupported("only f32 is supported as the precision");
  }
  const QuantizedType type = quantized_type(call);
  const Quantization quantization = read_quantization(call, type.element);
  Builder& builder = call.builder();
  const NodeId input = builder.convert(call.input(0), ElementType::f32);
  if (!type.code && !type.float8) {
    return {quantize(builder, input, quantization)};
  }
  const NodeIds operands{input, quantization.scale,
                         builder.convert(quantization.zero_point, ElementType::f32)};
  const NodeId steps = builder.map("quantize", operands, [&](const Exprs& x) {
    if (!type.code) {
      return x[0] / x[1] + x[2];
    }
    const int count = 1 << bits_of(*type.code);
    const int least = is_signed(*type.code) ? -count / 2 : 0;
    return minimum(least + count - 1, maximum(least, round_even(x[0] / x[1]) + x[2]));
  });
  return type.float8 ? call.give({to_float8(builder, steps, *type.float8, saturates)})
                     : NodeIds{builder.convert(steps, type.element)};
}

NodeIds dequantize_linear(Call& call) {
  Value value = call.packed_input(0);
  require(value.packed || is_narrow_integer(value.element) || is_narrow_float(value.element) ||
              value.element == ElementType::i32,
          "expected integers of up to 16 bits, i32, or floats of up to 8 bits");
  const int64_t code = call.integer("output_dtype", 0);
  const ElementType result = code != 0 ? element_of_code(code) : call.held_input(1).element;
  require(is_float(result) && result != ElementType::f64, "the result must hold f32, f16 or bf16");
  if (value.quantization) {
    value = Value::of(call.builder(), value.as(call.builder(), value.element));
  }
  value.quantization = read_quantization(call, value.element);
  value.element = result;
  return call.give({value});
}

NodeIds dynamic_quantize_linear(Call& call) {
  return quantize_dynamically(call.builder(), as_f32(call.builder(), call.input(0)));
}

NodeIds quantized_convolution(Call& call) {
  const Value input = quantized_input(call, 0);
  const Value weights = quantized_input(call, 3, 0);
  const Value result =
      call.delegate("Conv", {input, weights, product_bias(call, 8, input, weights)});
  return quantized_result(call, result, 6, element_of(call.builder(), input.node));
}

NodeIds quantized_matrix_product(Call& call) {
  const Value rows = quantized_input(call, 0, -2);
  const Value result = call.delegate("MatMul", {rows, quantized_input(call, 3)});
  return quantized_result(call, result, 6, element_of(call.builder(), rows.node));
}

/// An operand of ConvInteger or MatMulInteger.
struct Bytes {
  /// Less its zero point, if that is the same constant throughout.
  Offset offset;
  /// Any other zero point, shaped to broadcast.
  std::optional<NodeId> zero_point;
};

/// A vector of zero points lies along the axis that `axes_after` others follow.
Bytes read_bytes(Call& call, size_t index, NodeId bytes, size_t axes_after) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(bytes);
  require(is_integer(type.element) && size_of(type.element) == 1, "expected integers of 8 bits");
  if (!call.has_input(index + 2)) {
    return {{bytes}};
  }
  NodeId zero_point = call.input(index + 2);
  require_same_element(builder, {bytes, zero_point});
  if (const Sizes shape = builder.shape(zero_point); shape.size() == 1) {
    zero_point = builder.reshape(zero_point, joined(shape, Sizes(axes_after, 1)));
  }
  require_broadcast_to(builder, zero_point, type.shape);
  if (const std::optional<Tensor> known = builder.value(zero_point); known && known->size() > 0) {
    const std::span all = known->values<std::byte>();
    if (std::ranges::count(all, all.front()) == known->size()) {
      return {{bytes, Scalar::load(type.element, known->data(), 0).to_integer()}};
    }
  }
  return {{bytes}, zero_point};
}

Offset read_weights(Call& call, NodeId bytes, size_t axes_after) {
  Builder& builder = call.builder();
  const Bytes weights = read_bytes(call, 1, bytes, axes_after);
  if (!weights.zero_point) {
    return weights.offset;
  }
  return {difference_of(builder, builder.convert(bytes, ElementType::i16),
                        builder.convert(*weights.zero_point, ElementType::i16))};
}

/// As a product with ones, which spares a wider copy of the weights.
NodeId column_sums(Builder& builder, Offset weights) {
  const Sizes shape = builder.shape(weights.node);
  const NodeId ones = filled(builder, ElementType::u8, 1, {1, shape[shape.size() - 2]});
  return multiply(builder, {with_rank(builder, ones, shape.size())}, weights);
}

/// Takes out what the input's zero point added to the sums.
NodeId less_zero_point(Builder& builder, NodeId sums, NodeId zero_point, NodeId weight_sums) {
  return builder.map("less_zero_point", {sums, zero_point, weight_sums},
                     [](const Exprs& x) { return x[0] - convert(x[1], ElementType::i32) * x[2]; });
}

NodeIds integer_matrix_product(Call& call) {
  Builder& builder = call.builder();
  const size_t left = builder.shape(call.input(0)).size();
  const size_t right = builder.shape(call.input(1)).size();
  require(left > 0 && right > 0, "expected vectors or matrices");
  const size_t rank = std::max({left, right, size_t{2}});
  const Bytes rows = read_bytes(call, 0, with_rank(builder, call.input(0), rank), 1);
  const NodeId columns = right == 1 ? with_axis(builder, call.input(1), 1) : call.input(1);
  const Offset weights = read_weights(call, with_rank(builder, columns, rank), 0);
  require(builder.shape(rows.offset.node).back() == builder.shape(weights.node)[rank - 2],
          "expected as many columns on the left as rows on the right");
  const bool is_empty = volume(builder.shape(weights.node)) == 0;
  const auto wide = [&](NodeId bytes) { return builder.convert(bytes, ElementType::i32); };
  NodeId sums = is_empty ? matrix_product_of(builder, wide(rows.offset.node), wide(weights.node))
                         : multiply(builder, rows.offset, weights);
  if (rows.zero_point && !is_empty) {
    sums = less_zero_point(builder, sums, *rows.zero_point, column_sums(builder, weights));
  }
  sums = right == 1 ? picked(builder, sums, rank - 1, 0) : sums;
  return {left == 1 ? picked(builder, sums, rank - 2, 0) : sums};
}

NodeIds integer_convolution(Call& call) {
  Builder& builder = call.builder();
  const Sizes extents = spatial_shape(builder, call.input(0));
  graph::Window window = read_window(call, extents, read_taps(call, call.input(1)));
  const Sizes result = joined({builder.shape(call.input(0))[0], builder.shape(call.input(1))[0]},
                              output_extents(window, extents));
  const int64_t groups = call.integer("group", 1);
  const Size channels = builder.shape(call.input(0))[1];
  require(groups > 0 && result[1] % groups == 0 &&
              checked_multiply(builder.shape(call.input(1))[1], groups) == channels,
          "the weights do not fit ", channels, " channels in ", groups, " groups");
  if (volume(builder.shape(call.input(1))) == 0) {
    call.optional_input(2);
    call.optional_input(3);
    return {filled(builder, ElementType::i32, 0, result)};
  }
  Bytes input = read_bytes(call, 0, call.input(0), 0);
  const Offset weights = read_weights(call, call.input(1), window.size() + 1);
  for (size_t i = 0; input.zero_point && i < window.size(); ++i) {
    input.offset.node =
        builder.pad(input.offset.node, 2 + i, std::exchange(window[i].pad_before, 0),
                    std::exchange(window[i].pad_after, 0), *input.zero_point);
  }
  const int64_t zero_point = input.offset.zero_point;
  const NodeId sums =
      convolve_planes(builder, input.offset.node, weights.node, window, zero_point,
                      [&](NodeId maps, NodeId filters, const graph::Window& plane) {
                        return convolve(builder, {maps, zero_point}, {filters, weights.zero_point},
                                        {plane, groups});
                      });
  if (!input.zero_point) {
    return {sums};
  }
  const NodeId filters = builder.reshape(
      weights.node, {result[1], count_of(builder.shape(weights.node), 1, result.size())});
  const NodeId weight_sums =
      column_sums(builder, {moved_axis(builder, filters, 0, 1), weights.zero_point});
  return {
      less_zero_point(builder, sums, *input.zero_point,
                      along_channels(builder, picked(builder, weight_sums, 0, 0), result.size()))};
}

} // namespace

OperatorTable quantize_operators() {
  return {
      {"ConvInteger", integer_convolution},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", integer_matrix_product},
      {"QLinearConv", quantized_convolution},
      {"QLinearMatMul", quantized_matrix_product},
      {"QuantizeLinear", quantize_linear},
  };
}

} // namespace sennit::import::onnx
