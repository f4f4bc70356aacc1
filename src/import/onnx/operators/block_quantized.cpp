// ONNX Runtime's operators for weights that are quantized in blocks.
#include "graph/compressed.hpp"
#include "import/onnx/compressed_weights.hpp"
#include "import/onnx/operators.hpp"

#include <numeric>

namespace sennit::import::onnx {
namespace {

using graph::Code;
using enum ElementType;

int64_t positive_attribute(Call& call, std::string_view name,
                           std::optional<int64_t> fallback = {}) {
  const int64_t value =
      fallback ? call.integer(name, *fallback) : required(call.attribute<int64_t>(name), name);
  require(value > 0 && value <= INT32_MAX, '\'', name, "' is ", value);
  return value;
}

Code unsigned_code(Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) {
    fail_unsupported("'bits' is ", bits, ", and only 2, 4 and 8 are supported");
  }
  return bits == 2 ? Code::u2 : bits == 4 ? Code::u4 : Code::u8;
}

/// Files hold these in any shape of the right size.
NodeId input_shaped(Call& call, size_t index, const Sizes& shape, std::string_view name) {
  const NodeId given = call.held_input(index).node;
  require_length(name, volume(call.builder().shape(given)), volume(shape));
  return call.builder().reshape(given, shape);
}

/// Input 1, which need not be a constant.
Value weights_input(Call& call, Code code, const Shape& shape) {
  Builder& builder = call.builder();
  require(call.held_input(1).element == u8, "expected weights of u8");
  const NodeId bytes =
      input_shaped(call, 1, {divide_up(element_count(shape), codes_per_byte(code))}, "B");
  const Value weights{bytes, f32, {}, Packed{code, shape}};
  return builder[bytes].is<graph::Constant>() ? weights : weights.unpacked(builder);
}

/// Input 3, with one for each of the `blocks`. If they are packed, each row has whole bytes.
NodeId read_zero_points(Call& call, Code code, const Sizes& blocks) {
  Builder& builder = call.builder();
  if (!call.has_input(3)) {
    return filled(builder, u8, 1 << (bits_of(code) - 1), blocks);
  }
  if (call.held_input(3).element != u8) {
    return builder.convert(input_shaped(call, 3, blocks, "zero_points"), f32);
  }
  Sizes bytes = blocks;
  bytes.back() = divide_up(blocks.back(), codes_per_byte(code));
  const size_t last = blocks.size() - 1;
  const NodeId all = unpack(builder, input_shaped(call, 3, bytes, "zero_points"), last, code);
  return builder.slice(builder.convert(all, u8), last, 0, blocks.back());
}

NodeIds biased_product(Call& call, NodeId product, size_t bias) {
  Builder& builder = call.builder();
  if (call.has_input(bias)) {
    require_shape(builder, call.input(bias), {builder.shape(product).back()}, "bias");
    product = sum_of(builder, product, as_f32(builder, call.input(bias)));
  }
  return call.give({{product, call.held_input(0).element}});
}

NodeId rows_input(Call& call, int64_t length) {
  const NodeId rows = as_f32(call.builder(), call.input(0));
  const Sizes shape = call.builder().shape(rows);
  require(!shape.empty() && shape.back() == length, "expected rows of ", length, " elements");
  return rows;
}

NodeIds product_of_few_bits(Call& call) {
  constexpr int64_t level_of_bytes = 4;
  Builder& builder = call.builder();
  if (call.flag("weight_prepacked")) {
    fail_unsupported("weights that are laid out for CUDA are not supported");
  }
  const Code code = unsigned_code(call);
  const int64_t inputs = positive_attribute(call, "K");
  const int64_t block = positive_attribute(call, "block_size");
  const Sizes blocks{positive_attribute(call, "N"), divide_up(inputs, block)};
  const int64_t padded = blocks[1] * block;
  const NodeId zero = filled(builder, f32, 0);
  NodeId rows = rows_input(call, inputs);
  rows = builder.pad(rows, builder.shape(rows).size() - 1, 0, padded - inputs, zero);

  const auto spread = [&](NodeId parameters) {
    if (!call.has_input(4)) {
      return spread_over_blocks(builder, parameters, 1, block, padded);
    }
    // Each input names its block.
    const NodeId groups = call.input(4);
    const Size count = require_rank(builder, groups, 1, "g_idx")[0];
    require(count == inputs || count == padded, "'g_idx' has ", count, " entries, expected ",
            inputs);
    call.require_within(groups, 0, blocks[1] - 1, "group indices");
    const NodeId first = filled(builder, element_of(builder, groups), 0);
    return builder.gather(parameters, builder.pad(groups, 0, 0, padded - count, first), 1);
  };
  Value weights = weights_input(call, code, {blocks[0], padded});
  weights.quantization = {spread(as_f32(builder, input_shaped(call, 2, blocks, "scales"))),
                          spread(read_zero_points(call, code, blocks))};
  const bool may_round = call.integer("accuracy_level", 0) == level_of_bytes;
  return biased_product(call, multiply_quantized(builder, rows, weights, 1, may_round), 5);
}

/// Its blocks run on from one row to the next.
NodeIds product_of_bitsandbytes(Call& call) {
  Builder& builder = call.builder();
  call.ignore("training_mode");
  const int64_t type = required(call.attribute<int64_t>("quant_type"), "quant_type");
  require(type == 0 || type == 1, "'quant_type' is ", type);
  const Shape shape{positive_attribute(call, "N"), positive_attribute(call, "K")};
  const int64_t block = positive_attribute(call, "block_size");
  const int64_t count = element_count(shape);
  const NodeId scales = as_f32(builder, input_shaped(call, 2, {divide_up(count, block)}, "absmax"));
  // Within a row, this many weights share a scale wherever the row starts.
  const int64_t run = std::gcd(block, shape[1]);
  const NodeId by_run = builder.reshape(
      spread_over_blocks(builder, scales, 0, block / run, count / run), {shape[0], shape[1] / run});
  Value weights = weights_input(call, type == 0 ? Code::fp4 : Code::nf4, shape);
  weights.quantization = {spread_over_blocks(builder, by_run, 1, run, shape[1]),
                          filled(builder, f32, 0, shape)};
  const size_t inputs_axis = call.flag("transB", true) ? 1 : 0;
  const NodeId product =
      multiply_quantized(builder, rows_input(call, shape[inputs_axis]), weights, inputs_axis);
  return call.give({{product, call.held_input(0).element}});
}

/// An index out of range gives zeros.
NodeIds gather_from_blocks(Call& call) {
  Builder& builder = call.builder();
  Value data = call.packed_input(0);
  Sizes shape = data.shape(builder);
  const size_t axis = resolve_axis(call.integer("gather_axis", 0), shape.size());
  const size_t along = resolve_axis(call.integer("quantize_axis", 1), shape.size());
  // Plain bytes hold as many codes as 'bits' says, along their last axis.
  const bool is_bytes = !data.packed && data.element == u8;
  const Code code = unsigned_code(call);
  if (is_bytes) {
    shape.back() *= codes_per_byte(code);
    data = {builder.reshape(data.node, {volume(builder.shape(data.node))}),
            u8,
            {},
            Packed{code, shape}};
  }
  const int64_t given = call.integer("block_size", 128);
  require(given >= 0, "'block_size' is ", given);
  const int64_t whole = std::max<int64_t>(shape[along], 1);
  const int64_t block = given == 0 ? whole : std::min(given, whole);
  Sizes blocks = shape;
  blocks[along] = divide_up(shape[along], block);
  const auto spread = [&](NodeId parameters) {
    require_broadcast_to(builder, parameters, blocks);
    return spread_over_blocks(builder, builder.broadcast(parameters, blocks), along, block,
                              shape[along]);
  };
  const NodeId zero_points = is_bytes            ? read_zero_points(call, code, blocks)
                             : call.has_input(3) ? call.input(3)
                                                 : filled(builder, u8, 0);
  data.quantization = {spread(as_f32(builder, call.held_input(2).node)), spread(zero_points)};

  const NodeId indices = call.input(1);
  require(is_integer(element_of(builder, indices)), "expected integers as indices");
  const NodeId extent = builder.size(shape[axis]);
  const auto is_valid = [](const Exprs& x) { return is_within(from_start(x[0], x[1]), x[1]); };
  const NodeId inside = builder.map("valid_or_first", {indices, extent},
                                    [&](const Exprs& x) { return select(is_valid(x), x[0], 0); });
  const NodeId valid =
      builder.reshape(builder.map("is_valid", {indices, extent}, is_valid),
                      joined(builder.shape(indices), Sizes(shape.size() - 1 - axis, 1)));
  const NodeId rows = gather_quantized(builder, data, inside, axis);
  return call.give(
      {{chosen(builder, valid, rows, filled(builder, f32, 0)), call.held_input(2).element}});
}

} // namespace

OperatorTable block_quantized_operators() {
  return {{"com.microsoft.GatherBlockQuantized", gather_from_blocks},
          {"com.microsoft.MatMulBnb4", product_of_bitsandbytes},
          {"com.microsoft.MatMulNBits", product_of_few_bits}};
}

} // namespace sennit::import::onnx
