// The normalizations into which ONNX Runtime's optimizer merges the sums before them.
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

using enum ElementType;

std::vector<Attribute> epsilon_of(Call& call) {
  return {{"epsilon", call.real("epsilon", 1e-12F)}};
}

Value sum_with_skip(Call& call, size_t bias) {
  const Value sum = call.invoke("Add", {call.held_input(0), call.held_input(1)});
  return call.has_input(bias) ? call.invoke("Add", {sum, call.held_input(bias)}) : sum;
}

NodeIds skip_layer_normalization(Call& call) {
  const Value sum = sum_with_skip(call, 4);
  Values results =
      call.invoke_for(3, "LayerNormalization",
                      {sum, call.held_input(2), call.optional_held_input(3)}, epsilon_of(call));
  results.push_back(sum);
  return call.give(results);
}

NodeIds skip_simplified_normalization(Call& call) {
  Builder& builder = call.builder();
  const Value sum = sum_with_skip(call, 3);
  const Values results = call.invoke_for(2, "SimplifiedLayerNormalization",
                                         {sum, call.held_input(2)}, epsilon_of(call));
  const Value mean = Value::of(builder, filled(builder, f32, 0, results[1].shape(builder)));
  return call.give({results[0], mean, results[1], sum});
}

/// `parameter` gives the tables of words, positions and segments, the scale and the bias, by their
/// inputs' indices.
NodeIds embed(Call& call, const std::function<Value(size_t)>& parameter,
              std::optional<Value> places) {
  Builder& builder = call.builder();
  call.ignore("mask_index_type");
  const Sizes shape = require_rank(builder, call.input(0), 2, "input_ids");
  require(call.has_input(1) == call.has_input(4), "segments go with their table");
  const auto look_up = [&](size_t table, const Value& indices) {
    const Value rows = parameter(table);
    require(rows.shape(builder).size() == 2, "input ", table, " must be a matrix");
    call.require_within(indices.node, 0, rows.shape(builder)[0] - 1, "indices");
    return call.invoke("Gather", {rows, indices});
  };
  const Value words = look_up(2, call.held_input(0));
  Value sum = call.invoke(
      "Add",
      {words, look_up(3, places ? *places : Value::of(builder, positions(builder, shape[1])))});
  if (call.has_input(1)) {
    sum = call.invoke("Add", {sum, look_up(4, call.held_input(1))});
  }
  const Value result =
      call.invoke("LayerNormalization", {sum, parameter(5), parameter(6)}, epsilon_of(call));
  NodeId lengths = filled(builder, i32, 0, {shape[0]});
  if (call.has_input(7)) {
    require_shape(builder, call.input(7), shape, "mask");
    const NodeId ones = builder.map("is_one", {call.input(7)},
                                    [](const Exprs& x) { return convert(equal(x[0], 1), i32); });
    lengths = builder.reshape(builder.reduce(ones, {1}, graph::Reducer::sum), {shape[0]});
  }
  return call.give({result, Value::of(builder, lengths), sum});
}

NodeIds embed_and_normalize(Call& call) {
  return embed(
      call, [&](size_t index) { return call.held_input(index); }, call.optional_held_input(8));
}

NodeIds embed_quantized_and_normalize(Call& call) {
  // The scales of all five follow them, and then the zero points.
  const auto dequantized = [&](size_t index) {
    return call.invoke("DequantizeLinear", {call.held_input(index), call.held_input(index + 6),
                                            call.held_input(index + 11)});
  };
  return embed(call, dequantized, std::nullopt);
}

} // namespace

OperatorTable fused_normalization_operators() {
  return {{"com.microsoft.EmbedLayerNormalization", embed_and_normalize},
          {"com.microsoft.QEmbedLayerNormalization", embed_quantized_and_normalize},
          {"com.microsoft.SkipLayerNormalization", skip_layer_normalization},
          {"com.microsoft.SkipSimplifiedLayerNormalization", skip_simplified_normalization}};
}

} // namespace sennit::import::onnx
