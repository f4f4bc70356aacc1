// Attention in its quadratic and linear forms, and rotary embeddings.
#include "import/onnx/heads.hpp"
#include "import/onnx/operators.hpp"
#include "kernel/math.hpp"

#include <cmath>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

/// Each step of linear attention is a few kernel launches.
constexpr int64_t most_steps = 16384;

std::optional<NodeId> read_mask(Call& call, const Sizes& scores) {
  if (!call.has_input(3)) {
    return std::nullopt;
  }
  Builder& builder = call.builder();
  const NodeId given = with_rank(builder, call.input(3), 4);
  const Size missing = scores[3] - require_rank(builder, given, 4, "attn_mask")[3];
  require(missing >= 0, "'attn_mask' is longer than the keys");
  const NodeId bias = element_of(builder, given) == boolean
                          ? masked(builder, given, std::nullopt)
                          : builder.convert(given, element_of(builder, given) == f64 ? f64 : f32);
  // Opset 24 brought the padding. Before it, a mask for one key can only be meant to broadcast.
  const bool broadcasts = call.opset() < 24 && builder.shape(given)[3] == 1;
  const NodeId whole =
      broadcasts
          ? bias
          : builder.pad(bias, 3, 0, missing, filled(builder, element_of(builder, bias), -HUGE_VAL));
  require_broadcast_to(builder, whole, scores);
  return whole;
}

/// What is added to the scores [batch, heads, queries, keys], with minus infinity for a key that
/// a query may not see.
std::optional<NodeId> read_bias(Call& call, const Sizes& scores) {
  Builder& builder = call.builder();
  std::optional<NodeId> bias = read_mask(call, scores);
  const NodeId keys = positions(builder, scores[3]);
  const auto number = [&](Size value) { return builder.size(value); };
  // Where among the keys the first query lies.
  NodeId offset = number(call.has_input(4) ? builder.shape(call.input(4))[2] : Size(0));
  if (call.has_input(6)) {
    require(!call.has_input(4), "'nonpad_kv_seqlen' does not go with past keys");
    require_shape(builder, call.input(6), {scores[0]}, "nonpad_kv_seqlen");
    call.require_within(call.input(6), 0, scores[3], "lengths");
    const NodeId lengths = builder.reshape(call.input(6), {scores[0], 1, 1, 1});
    offset = difference_of(builder, lengths, number(scores[2]));
    bias = masked(builder,
                  builder.map("less", {keys, lengths}, [](const Exprs& x) { return x[0] < x[1]; }),
                  bias);
  }
  const int64_t left = call.integer("left_window_size", -1);
  const int64_t window_right = call.integer("right_window_size", -1);
  require(left >= -1 && window_right >= -1, "a window's size must be -1 or more");
  const int64_t right = call.flag("is_causal") ? 0 : window_right;
  if (left < 0 && right < 0) {
    return bias;
  }
  return masked(builder, in_window(builder, scores, offset, left, right), bias);
}

NodeIds attention(Call& call) {
  Builder& builder = call.builder();
  require(call.has_input(4) == call.has_input(5), "past keys and values go together");
  const NodeId queries = heads_input(call, 0, "q_num_heads");
  const NodeId keys = after_past(call, 4, heads_input(call, 1, "kv_num_heads"));
  const NodeId values = after_past(call, 5, heads_input(call, 2, "kv_num_heads"));
  const Sizes shape = builder.shape(queries);
  // The scores as they are after each of: scaling, capping, the bias and the softmax.
  const NodeId scores = scores_of(builder, queries, keys, call.attribute<float>("scale"));
  const NodeId capped = soft_capped(builder, scores, call.real("softcap", 0));
  const ElementType wide = element_of(builder, scores);
  NodeIds stages{scores, capped, capped};
  const std::optional<NodeId> bias = read_bias(call, builder.shape(scores));
  std::optional<NodeId> sees_nothing;
  if (bias) {
    stages[2] = sum_of(builder, stages[1], builder.convert(*bias, wide));
    const NodeId peak = builder.reduce(with_rank(builder, *bias, 4), {3}, graph::Reducer::maximum);
    sees_nothing =
        builder.map("is_hidden", {peak}, [](const Exprs& x) { return equal(x[0], -HUGE_VAL); });
  }
  // Such a query gives zeros. Putting them in afterwards lets the softmax fuse with the products.
  const auto cleared = [&](NodeId rows) {
    return sees_nothing ? chosen(builder, *sees_nothing, filled(builder, wide, 0), rows) : rows;
  };
  // As in ONNX Runtime, the softmax has the type of the scores, whose own rounding outweighs its
  // error.
  call.ignore("softmax_precision");
  const NodeId shares = call.invoke("Softmax", {Value::of(builder, stages[2])}).node;
  stages.push_back(cleared(shares));
  const NodeId result = cleared(matrix_product_of(
      builder, shares, builder.convert(shared_heads(builder, values, shape[1]), wide)));
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "'qk_matmul_output_mode' is ", stage);
  const ElementType element = call.held_input(0).element;
  return call.give(
      {{builder.shape(call.input(0)).size() == 3 ? join_heads(builder, result) : result, element},
       {keys, element},
       {values, call.held_input(2).element},
       {stages[stage], element}});
}

/// The operands of linear attention, as [batch, heads, time, width].
struct Recurrence {
  NodeId queries = 0;
  NodeId keys = 0;
  NodeId values = 0;
  /// What is kept of the state at each step.
  std::optional<NodeId> retention;
  /// How far each step corrects what the state recalls for its key.
  std::optional<NodeId> rate;
};

Recurrence read_recurrence(Call& call) {
  Builder& builder = call.builder();
  const auto [decays, corrects] =
      call.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  require(call.has_input(4) == decays && call.has_input(5) == corrects,
          "'decay' and 'beta' must be given exactly if the update rule uses them");
  const int64_t key_heads = call.integer("kv_num_heads", 0);
  const int64_t value_heads = call.integer("v_num_heads", 0);
  const int64_t heads = value_heads != 0 ? value_heads : key_heads;
  Recurrence result{
      split_heads(builder, float_input(call, 0), call.integer("q_num_heads", 0)),
      shared_heads(builder, split_heads(builder, float_input(call, 1), key_heads), heads),
      split_heads(builder, float_input(call, 2), heads)};
  if (value_heads != 0) {
    result.queries = shared_heads(builder, result.queries, heads);
  }
  if (decays) {
    result.retention = builder.map("exp", {split_heads(builder, float_input(call, 4), heads)},
                                   [](const Exprs& x) { return exp(x[0]); });
  }
  if (corrects) {
    const NodeId rate = float_input(call, 5);
    result.rate = split_heads(builder, rate, require_rank(builder, rate, 3, "beta")[2]);
  }
  return result;
}

NodeIds linear_attention(Call& call) {
  Builder& builder = call.builder();
  call.ignore("chunk_size");
  const Recurrence given = read_recurrence(call);
  const Sizes keys = builder.shape(given.keys);
  const Size heads = builder.shape(given.queries)[1];
  const Sizes memory{keys[0], keys[1], keys[3], builder.shape(given.values)[3]};
  if (keys[2] > most_steps) {
    fail_unsupported("the sequence has ", keys[2], " steps, and the limit is ", most_steps);
  }
  for (const std::optional<NodeId> operand :
       {std::optional(given.queries), std::optional(given.values), given.retention, given.rate}) {
    require(!operand || builder.shape(*operand)[2] == keys[2], "the sequences differ in length");
  }
  NodeId state = call.has_input(3) ? float_input(call, 3) : filled(builder, f32, 0, memory);
  require_shape(builder, state, memory, "past_state");
  NodeIds outputs{filled(builder, f32, 0, {keys[0], heads, 0, memory[3]})};
  NodeIds states{filled(builder, f32, 0, {keys[0], 0, keys[1], memory[2], memory[3]})};
  for (int64_t time = 0; time < keys[2]; ++time) {
    const auto row = [&](NodeId all) { return builder.slice(all, 2, time, 1); };
    const auto column = [&](NodeId all) { return moved_axis(builder, row(all), 2, 3); };
    if (given.retention) {
      state = product_of(builder, state, column(*given.retention));
    }
    NodeId value = row(given.values);
    if (given.rate) {
      const NodeId error =
          difference_of(builder, value, builder.matrix_product(row(given.keys), state));
      value = product_of(builder, row(*given.rate), error);
    }
    state = sum_of(builder, state, product_of(builder, column(given.keys), value));
    states.push_back(with_axis(builder, state, 1));
    outputs.push_back(
        builder.matrix_product(row(given.queries), shared_heads(builder, state, heads)));
  }
  const float scale = call.real("scale", 0);
  const NodeId result = scaled(builder, builder.concat(outputs, 2),
                               scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(keys[3])));
  const ElementType stored = call.held_input(call.has_input(3) ? 3 : 0).element;
  return call.give({{join_heads(builder, result), call.held_input(0).element},
                    {state, stored},
                    {builder.concat(states, 1), stored}});
}

NodeIds rotary_embedding(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = as_f32(builder, heads_input(call, 0, "num_heads"));
  const Sizes shape = builder.shape(input);
  const int64_t asked = call.integer("rotary_embedding_dim", 0);
  const Size width = asked != 0 ? Size(asked) : shape[3];
  require(width > 0 && width % 2 == 0 && width <= shape[3], "cannot rotate ", width, " of ",
          shape[3], " features");
  const int64_t half = width / 2;
  if (call.has_input(3)) {
    const int64_t rows = require_rank(builder, call.input(1), 2, "cos_cache")[0];
    require_shape(builder, call.input(2), builder.shape(call.input(1)), "sin_cache");
    call.require_within(call.input(3), 0, rows - 1, "positions");
  }
  const auto table = [&](size_t index) {
    const NodeId cache = float_input(call, index);
    const NodeId rows = call.has_input(3) ? builder.gather(cache, call.input(3), 0) : cache;
    require(require_rank(builder, rows, 3, "cache")[2] == half, "the caches must have ", half,
            " columns");
    return rows;
  };
  const NodeId cosines = table(1);
  const NodeId result = rotated(builder, input, {cosines, table(2), call.flag("interleaved")});
  return call.give(
      {{builder.shape(call.input(0)).size() == 3 ? join_heads(builder, result) : result,
        call.held_input(0).element}});
}

} // namespace

OperatorTable attention_operators() {
  return {{"Attention", attention},
          {"LinearAttention", linear_attention},
          {"RotaryEmbedding", rotary_embedding}};
}

} // namespace sennit::import::onnx
