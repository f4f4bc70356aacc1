// The attention operators of ONNX Runtime's optimizer and quantizer.
#include "import/onnx/heads.hpp"
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

using enum ElementType;

NodeId plus_bias(Call& call, NodeId scores, size_t index) {
  if (!call.has_input(index)) {
    return scores;
  }
  require_broadcast_to(call.builder(), call.input(index), call.builder().shape(scores));
  return sum_of(call.builder(), scores, float_input(call, index));
}

/// Of a mask with a flag for each key, or of a list with the ends and perhaps the starts of the
/// keys. A list of 3 × batch + 2 has the ends, and then offsets that only GPUs need.
NodeId is_unmasked(Builder& builder, NodeId mask, const Sizes& scores) {
  const Sizes shape = builder.shape(mask);
  const Size batch = scores[0];
  require(is_integer(element_of(builder, mask)) && !shape.empty(), "expected a mask of integers");
  const bool has_starts = shape.size() == 1 && shape[0] == 2 * batch;
  if (shape.size() > 3 ||
      (shape.size() == 1 && !has_starts && shape[0] != batch && shape[0] != 3 * batch + 2)) {
    fail_unsupported("a mask of the shape ", shape, " is not supported");
  }
  if (shape.size() > 1) {
    const NodeId flags =
        builder.reshape(mask, {shape[0], 1, shape.size() == 3 ? shape[1] : Size(1), shape.back()});
    require_broadcast_to(builder, flags, scores);
    return builder.map("is_set", {flags}, [](const Exprs& x) { return x[0] > 0; });
  }
  NodeIds operands{positions(builder, scores[3], 1, element_of(builder, mask))};
  for (Size start = 0; start < (has_starts ? shape[0] : batch); start += batch) {
    operands.push_back(builder.reshape(builder.slice(mask, 0, start, batch), {batch, 1, 1, 1}));
  }
  return builder.map("is_between", operands, [](const Exprs& x) {
    return x.size() == 2 ? x[0] < x[1] : (x[0] < x[1]) & (x[0] >= x[2]);
  });
}

struct Attended {
  NodeId result = 0;
  /// Before the softmax.
  NodeId scores = 0;
};

/// `past` keys come before the first query.
Attended attend(Call& call, const Projections& given, Size past, size_t mask,
                std::optional<size_t> bias) {
  Builder& builder = call.builder();
  NodeId scores = scores_of(builder, given.queries, given.keys, read_scale(call));
  const Sizes shape = builder.shape(scores);
  scores = bias ? plus_bias(call, scores, *bias) : scores;
  const float filter = call.real("mask_filter_value", -10000);
  if (call.has_input(mask) && volume(shape) > 0) {
    const NodeId penalty = chosen(builder, is_unmasked(builder, call.input(mask), shape),
                                  filled(builder, f32, 0), filled(builder, f32, filter));
    scores = sum_of(builder, scores, penalty);
  } else {
    call.optional_input(mask);
  }
  if (call.flag("unidirectional") && shape[2] > 1) {
    scores = chosen(builder, in_window(builder, shape, builder.size(past), -1, 0), scores,
                    filled(builder, f32, std::numeric_limits<float>::lowest()));
  }
  return {weighted_values(builder, builder.softmax(scores, 3), given.values), scores};
}

/// A cache [batch, heads, capacity, width] of which only the first `past` positions are in use.
struct SharedBuffer {
  NodeId used = 0;
  NodeId whole = 0;
};

SharedBuffer append_within(Builder& builder, NodeId buffer, Size past, NodeId fresh) {
  const Size capacity = require_rank(builder, buffer, 4, "the past")[2];
  const Size total = past + builder.shape(fresh)[2];
  require(past >= 0 && total <= capacity, total, " positions do not fit a cache of ", capacity);
  const NodeId used = builder.concat({builder.slice(buffer, 2, 0, past), fresh}, 2);
  return {used, builder.concat({used, builder.slice(buffer, 2, total, capacity - total)}, 2)};
}

/// In a beam search, `beams` [batch, beams, capacity] says whose cache holds each past position.
NodeId follow_beams(Call& call, NodeId beams, NodeId cache, Size past) {
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(cache);
  const Sizes given = require_rank(builder, beams, 3, "cache_indirection");
  require(given[0] * given[1] == shape[0] && given[2] >= past, "'cache_indirection' is too small");
  const NodeId sources = builder.slice(beams, 2, 0, past);
  call.require_within(sources, 0, given[1] - 1, "beams");
  const Sizes by_beam{given[0], given[1], shape[1], past, shape[3]};
  const NodeId before = take_along(
      builder, builder.reshape(builder.slice(cache, 2, 0, past), by_beam),
      builder.broadcast(builder.reshape(sources, {given[0], given[1], 1, past, 1}), by_beam), 1);
  return builder.concat({builder.reshape(before, {shape[0], shape[1], past, shape[3]}),
                         builder.slice(cache, 2, past, shape[2] - past)},
                        2);
}

/// From the product with the merged weights. The past holds the keys and the values.
NodeIds attend_to_self(Call& call, const Value& products, size_t mask, size_t past,
                       std::optional<size_t> bias) {
  Builder& builder = call.builder();
  if (call.flag("do_rotary") || call.flag("past_present_share_buffer")) {
    fail_unsupported("'do_rotary' and 'past_present_share_buffer' are not supported");
  }
  call.ignore("rotary_embedding_dim");
  NodeId merged = products.as(builder, f32);
  const Size total = require_rank(builder, merged, 3, "input")[2];
  if (call.has_input(2)) {
    require_shape(builder, call.input(2), {total}, "bias");
    merged = sum_of(builder, merged, float_input(call, 2));
  }
  const Sizes widths =
      call.attribute<Integers>("qkv_hidden_sizes").value_or(Integers(3, total / 3));
  require(widths.size() == 3 && checked_add(checked_add(widths[0], widths[1]), widths[2]) == total,
          listed(widths), " does not divide the ", total, " columns of the weights");
  const auto part = [&](Size start, Size width) {
    return split_heads(builder, builder.slice(merged, 2, start, width), head_count(call));
  };
  Projections given{part(0, widths[0]), part(widths[0], widths[1]),
                    part(total - widths[2], widths[2])};
  Size before = 0;
  if (call.has_input(past)) {
    const NodeId both = float_input(call, past);
    before = require_rank(builder, both, 5, "past")[3];
    require(builder.shape(both)[0] == 2, "'past' must hold keys and values");
    given.keys = builder.concat({picked(builder, both, 0, 0), given.keys}, 2);
    given.values = builder.concat({picked(builder, both, 0, 1), given.values}, 2);
  }
  Values results{{attend(call, given, before, mask, bias).result, products.element}};
  if (call.has_output(1)) {
    results.push_back({stacked(builder, {given.keys, given.values}, 0), products.element});
  }
  return call.give(results);
}

NodeIds self_attention(Call& call) {
  return attend_to_self(call, call.invoke("MatMul", {call.held_input(0), call.packed_input(1)}), 3,
                        4, 5);
}

NodeIds quantized_self_attention(Call& call) {
  const Value products =
      call.invoke("com.microsoft.MatMulIntegerToFloat",
                  {call.held_input(0), call.held_input(1), call.held_input(3), call.held_input(4),
                   call.optional_held_input(6), call.optional_held_input(7)});
  return attend_to_self(call, products, 5, 8, std::nullopt);
}

NodeIds multi_head_attention(Call& call) {
  Builder& builder = call.builder();
  if (!call.has_input(1) || !call.has_input(2)) {
    fail_unsupported("packed queries, keys and values are not supported");
  }
  require(call.has_input(6) == call.has_input(7), "past keys and values go together");
  const Size hidden = require_rank(builder, call.input(0), 3, "query")[2];
  NodeIds parts;
  for (size_t i = 0; i < 3; ++i) {
    NodeId part = float_input(call, i);
    // Keys and values by heads come from a cache, and have their bias already.
    if (builder.shape(part).size() != 4) {
      const Size width = require_rank(builder, part, 3, "key and value")[2];
      if (call.has_input(3)) {
        require_rank(builder, call.input(3), 1, "bias");
        part = sum_of(builder, part, builder.slice(float_input(call, 3), 0, hidden * i, width));
      }
      part = split_heads(builder, part, head_count(call));
    }
    parts.push_back(part);
  }
  const bool shares_buffers = call.has_input(6) && call.has_input(8);
  const Size past = shares_buffers      ? call.size_input(8)
                    : call.has_input(6) ? require_rank(builder, call.input(6), 4, "past_key")[2]
                                        : Size(0);
  NodeIds present;
  for (const size_t i : {1, 2}) {
    if (shares_buffers) {
      const SharedBuffer cache = append_within(builder, float_input(call, 5 + i), past, parts[i]);
      present.push_back(cache.whole);
      parts[i] =
          call.has_input(9) ? follow_beams(call, call.input(9), cache.used, past) : cache.used;
    } else {
      present.push_back(parts[i] = after_past(call, 5 + i, parts[i]));
    }
  }
  const auto [result, scores] = attend(call, {parts[0], parts[1], parts[2]}, past, 4, 5);
  const ElementType element = call.held_input(0).element;
  return call.give(
      {{result, element}, {present[0], element}, {present[1], element}, {scores, element}});
}

} // namespace

OperatorTable fused_attention_operators() {
  return {{"com.microsoft.Attention", self_attention},
          {"com.microsoft.MultiHeadAttention", multi_head_attention},
          {"com.microsoft.QAttention", quantized_self_attention}};
}

} // namespace sennit::import::onnx
