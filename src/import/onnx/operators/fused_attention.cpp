// The attention operators of ONNX Runtime's optimizer, quantizer and model builder.
#include "import/onnx/heads.hpp"
#include "import/onnx/operators.hpp"

#include <cmath>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

/// By heads.
struct Projections {
  NodeId queries = 0;
  NodeId keys = 0;
  NodeId values = 0;
};

int64_t head_count(Call& call, std::string_view name = "num_heads") {
  const int64_t count = required(call.attribute<int64_t>(name), name);
  require(count > 0 && count <= INT32_MAX, '\'', name, "' is ", count);
  return count;
}

/// Zero stands for the default.
std::optional<float> read_scale(Call& call) {
  const float scale = call.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

NodeId plus_bias(Call& call, NodeId scores, size_t index) {
  if (!call.has_input(index)) {
    return scores;
  }
  require_broadcast_to(call.builder(), call.input(index), call.builder().shape(scores));
  return sum_of(call.builder(), scores, float_input(call, index));
}

NodeId weighted_values(Builder& builder, NodeId shares, NodeId values) {
  return join_heads(builder, builder.matrix_product(
                                 shares, shared_heads(builder, values, builder.shape(shares)[1])));
}

/// Of a mask with a flag for each key, or of a list with the ends and perhaps the starts of the
/// keys.
NodeId is_unmasked(Builder& builder, NodeId mask, const Sizes& scores) {
  const Sizes shape = builder.shape(mask);
  const Size batch = scores[0];
  require(is_integer(element_of(builder, mask)) && !shape.empty(), "expected a mask of integers");
  if (shape.size() > 3 || (shape.size() == 1 && shape[0] != batch && shape[0] != 2 * batch)) {
    fail_unsupported("a mask of the shape ", shape, " is not supported");
  }
  if (shape.size() > 1) {
    const NodeId flags =
        builder.reshape(mask, {shape[0], 1, shape.size() == 3 ? shape[1] : Size(1), shape.back()});
    require_broadcast_to(builder, flags, scores);
    return builder.map("is_set", {flags}, [](const Exprs& x) { return x[0] > 0; });
  }
  NodeIds operands{positions(builder, scores[3], 1, element_of(builder, mask))};
  for (Size start = 0; start < shape[0]; start += batch) {
    operands.push_back(builder.reshape(builder.slice(mask, 0, start, batch), {batch, 1, 1, 1}));
  }
  return builder.map("is_between", operands, [](const Exprs& x) {
    return x.size() == 2 ? x[0] < x[1] : (x[0] < x[1]) & (x[0] >= x[2]);
  });
}

/// `past` keys come before the first query.
NodeId attend(Call& call, const Projections& given, Size past, size_t mask,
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
    scores = masked(builder, in_window(builder, shape, builder.size(past), -1, 0), scores);
  }
  return weighted_values(builder, builder.softmax(scores, 3), given.values);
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
  Values results{{attend(call, given, before, mask, bias), products.element}};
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
    parts.push_back(i == 0 ? part : after_past(call, 5 + i, part));
  }
  const Size past = call.has_input(6) ? builder.shape(call.input(6))[2] : Size(0);
  const ElementType element = call.held_input(0).element;
  return call.give({{attend(call, {parts[0], parts[1], parts[2]}, past, 4, 5), element},
                    {parts[1], element},
                    {parts[2], element}});
}

/// The caches of cosines and sines are the inputs from `first` on. `places` is [batch or 1, time].
Rotation look_up_rotation(Call& call, size_t first, NodeId places, bool is_interleaved) {
  Builder& builder = call.builder();
  require_shape(builder, call.input(first + 1),
                require_rank(builder, call.input(first), 2, "cos_cache"), "sin_cache");
  return {builder.gather(float_input(call, first), places, 0),
          builder.gather(float_input(call, first + 1), places, 0), is_interleaved};
}

/// Checks the positions at `index`. One number, or the first with `counts_on`, is where all rows
/// start.
NodeId read_positions(Call& call, size_t index, Size length, Size limit, bool counts_on = false) {
  Builder& builder = call.builder();
  const NodeId given = call.input(index);
  const Sizes shape = builder.shape(given);
  if (!counts_on && volume(shape) != 1) {
    require_rank(builder, given, 2, "position_ids");
    call.require_within(given, 0, limit - 1, "positions");
    return given;
  }
  const NodeId first = builder.slice(builder.reshape(given, {1, volume(shape)}), 1, 0, 1);
  call.require_within(volume(shape) == 1 ? given : first, 0, limit - length, "first positions");
  return sum_of(builder, builder.convert(first, i64), positions(builder, length));
}

NodeIds rotary_embedding(Call& call) {
  Builder& builder = call.builder();
  if (call.flag("is_packed_batching")) {
    fail_unsupported("packed batches are not supported");
  }
  // ONNX Runtime reads it, and never applies it.
  call.ignore("scale");
  const Sizes cache = require_rank(builder, call.input(2), 2, "cos_cache");
  const int64_t asked = call.integer("rotary_embedding_dim", 0);
  require(cache[1] > 0 && asked >= 0 && asked % 2 == 0 && asked / 2 <= cache[1],
          "the caches do not fit ", asked, " features");
  NodeId input = float_input(call, 0);
  const Sizes shape = builder.shape(input);
  const int64_t heads = call.integer("num_heads", 0);
  if (shape.size() != 4) {
    const Size hidden = require_rank(builder, input, 3, "input")[2];
    input = split_heads(builder, input, heads != 0 ? Size(heads) : hidden / (2 * cache[1]));
  }
  const NodeId places = read_positions(call, 1, builder.shape(input)[2], cache[0]);
  Rotation rotation = look_up_rotation(call, 2, places, call.flag("interleaved"));
  for (NodeId* table : {&rotation.cosines, &rotation.sines}) {
    *table = builder.slice(*table, 2, 0, asked != 0 ? Size(asked / 2) : cache[1]);
  }
  const NodeId result = rotated(builder, input, rotation);
  return call.give(
      {{shape.size() == 4 ? result : join_heads(builder, result), call.held_input(0).element}});
}

/// Each sequence of a batch has a length of its own, and its keys lie at the start of the cache.
class GroupQueryAttention {
public:
  explicit GroupQueryAttention(Call& call)
      : call_(call), builder_(call.builder()), given_(read_projections()),
        batch_(builder_.shape(given_.queries)[0]), length_(builder_.shape(given_.queries)[2]),
        total_(call.size_input(total_length)),
        cached_(call.has_input(past_keys)
                    ? require_rank(builder_, call.input(past_keys), 4, "past_key")[2]
                    : Size(0)),
        is_first_(total_ == length_),
        appends_(cached_ + length_ == total_ && (is_first_ || batch_ == 1)) {
    require(call.has_input(past_keys) == call.has_input(past_values),
            "past keys and values go together");
    require(total_ >= length_ && total_ - length_ <= cached_, "the total length ", total_,
            " does not fit ", cached_, " past and ", length_, " new positions");
  }

  NodeIds run() {
    const NodeId start = read_start();
    normalize(given_.queries, query_weights, "q_norm_epsilon");
    normalize(given_.keys, key_weights, "k_norm_epsilon");
    rotate(start);
    const NodeId keys = update(past_keys, given_.keys, start);
    const NodeId values = update(past_values, given_.values, start);
    const auto used = [&](NodeId cache) { return builder_.slice(cache, 2, 0, total_); };
    const NodeId shares = softmax(scores(used(keys), start));
    const ElementType element = call_.held_input(0).element;
    return call_.give({{weighted_values(builder_, shares, used(values)), element},
                       {keys, element},
                       {values, element}});
  }

private:
  enum Input : std::uint8_t {
    past_keys = 3,
    past_values,
    last_positions,
    total_length,
    cosines,
    sines,
    position_ids,
    bias,
    sinks,
    query_weights = 14,
    key_weights,
  };

  Projections read_projections() const {
    const int64_t heads = head_count(call_);
    const int64_t shared = head_count(call_, "kv_num_heads");
    const auto part = [&](size_t index, int64_t count) {
      return split_heads(builder_, float_input(call_, index), count);
    };
    if (call_.has_input(1)) {
      return {part(0, heads), part(1, shared), part(2, shared)};
    }
    const NodeId all = part(0, heads + 2 * shared);
    return {builder_.slice(all, 1, 0, heads), builder_.slice(all, 1, heads, shared),
            builder_.slice(all, 1, heads + shared, shared)};
  }

  /// Where the new keys go, as [batch or 1, 1, 1, 1].
  NodeId read_start() {
    const NodeId last = call_.input(last_positions);
    require_length("seqlens_k", volume(builder_.shape(last)), batch_);
    require(builder_.shape(given_.keys)[2] == length_, "expected as many new keys as queries");
    const Size least = is_first_ ? Size(0) : (appends_ ? total_ : length_) - 1;
    call_.require_within(last, least, total_ - 1,
                         appends_ && !is_first_ ? "the last position of a sequence without padding"
                                                : "last positions");
    if (is_first_ || appends_) {
      return builder_.sizes({i64, {1, 1, 1, 1}}, {total_ - length_});
    }
    return difference_of(builder_, builder_.reshape(builder_.convert(last, i64), {batch_, 1, 1, 1}),
                         builder_.size(length_ - 1));
  }

  void normalize(NodeId& heads, size_t weights, std::string_view epsilon) {
    const float chosen = call_.real(epsilon, call_.real("qk_norm_epsilon", 1e-6F));
    if (call_.has_input(weights)) {
      heads = call_
                  .invoke("RMSNormalization",
                          {Value::of(builder_, heads),
                           Value::of(builder_, float_input(call_, weights))},
                          {{"epsilon", chosen}})
                  .node;
    }
  }

  void rotate(NodeId start) {
    const bool is_interleaved = call_.flag("rotary_interleaved");
    if (!call_.flag("do_rotary")) {
      std::ranges::for_each(std::array{cosines, sines, position_ids},
                            [&](size_t unused) { call_.optional_input(unused); });
      return;
    }
    const Size limit = require_rank(builder_, call_.input(cosines), 2, "cos_cache")[0];
    NodeId places = 0;
    if (call_.has_input(position_ids)) {
      places = read_positions(call_, position_ids, length_, limit, is_first_);
    } else {
      require(total_ <= limit, "the caches of cosines and sines have only ", limit, " positions");
      places = sum_of(builder_, builder_.reshape(start, {builder_.shape(start)[0], 1}),
                      positions(builder_, length_));
    }
    const Rotation rotation = look_up_rotation(call_, cosines, places, is_interleaved);
    given_.queries = rotated(builder_, given_.queries, rotation);
    given_.keys = rotated(builder_, given_.keys, rotation);
  }

  /// The cache after this step, with zeros after the end of each sequence.
  NodeId update(size_t past, NodeId fresh, NodeId start) {
    if (appends_) {
      return after_past(call_, past, fresh);
    }
    const Sizes shape = builder_.shape(fresh);
    require_shape(builder_, call_.input(past), {batch_, shape[1], cached_, shape[3]},
                  "past_key and past_value");
    const Size extent = std::max(cached_, total_);
    const NodeId zero = filled(builder_, f32, 0);
    if (is_first_) {
      return builder_.pad(fresh, 2, 0, extent - length_, zero);
    }
    const NodeId ahead = difference_of(builder_, positions(builder_, extent, 2), start);
    const NodeId moved =
        length_ == 1
            ? fresh
            : take_along(builder_, fresh,
                         builder_.broadcast(ahead, {batch_, shape[1], extent, shape[3]}), 2);
    const NodeId before = builder_.pad(float_input(call_, past), 2, 0, extent - cached_, zero);
    return builder_.map(
        "update_cache", {before, moved, ahead, builder_.size(length_)},
        [](const Exprs& x) { return select(x[2] < 0, x[0], select(x[2] < x[3], x[1], 0)); });
  }

  NodeId scores(NodeId keys, NodeId start) {
    NodeId result =
        soft_capped(builder_, scores_of(builder_, given_.queries, keys, read_scale(call_)),
                    call_.real("softcap", 0));
    const Sizes shape = builder_.shape(result);
    if (call_.has_input(bias)) {
      const NodeId all = float_input(call_, bias);
      require_rank(builder_, all, 4, "attention_bias");
      const NodeId used = builder_.slice(all, 3, 0, total_);
      require_broadcast_to(builder_, used, shape);
      result = sum_of(builder_, result, used);
    }
    if (!call_.flag("causal", true)) {
      const NodeId last =
          builder_.reshape(builder_.convert(call_.input(last_positions), i64), {batch_, 1, 1, 1});
      result = masked(builder_, in_window(builder_, {1, 1, 1, total_}, last, -1, 0), result);
      require(call_.integer("local_window_size", -1) < 0, "a window needs causal attention");
      return result;
    }
    // The window counts the query itself.
    const int64_t window = call_.integer("local_window_size", -1);
    const bool sees_all = appends_ && length_ == 1 && window <= 0;
    return sees_all
               ? result
               : masked(builder_,
                        in_window(builder_, shape, start, window > 0 ? window - 1 : -1, 0), result);
  }

  /// A sink is one more score, which no value belongs to.
  NodeId softmax(NodeId scores) {
    const bool is_smooth = call_.integer("smooth_softmax", 0) == 1;
    if (!is_smooth && !call_.has_input(sinks)) {
      return builder_.softmax(scores, 3);
    }
    const Size heads = builder_.shape(scores)[1];
    const NodeId sink = call_.has_input(sinks)
                            ? builder_.reshape(float_input(call_, sinks), {heads, 1, 1})
                            : filled(builder_, f32, 0);
    const NodeId all =
        builder_.concat({scores, builder_.broadcast(sink, {batch_, heads, length_, 1})}, 3);
    return builder_.slice(builder_.softmax(all, 3), 3, 0, total_);
  }

  Call& call_;
  Builder& builder_;
  Projections given_;
  Size batch_;
  /// Of the new keys, of the longest sequence with those, and of the past cache.
  Size length_;
  Size total_;
  Size cached_;
  bool is_first_;
  /// Whether the new keys follow the whole past cache, so that it can grow in place.
  bool appends_;
};

NodeIds group_query_attention(Call& call) {
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    call.choice<bool>(name, {{"NONE", false}});
  }
  if (call.flag("sliding_window_cache") || call.flag("qk_output") ||
      call.flag("kv_cache_bit_width")) {
    fail_unsupported(
        "sliding and quantized caches, and the scores as an output, are not supported");
  }
  return GroupQueryAttention(call).run();
}

} // namespace

OperatorTable fused_attention_operators() {
  return {{"com.microsoft.Attention", self_attention},
          {"com.microsoft.GroupQueryAttention", group_query_attention},
          {"com.microsoft.MultiHeadAttention", multi_head_attention},
          {"com.microsoft.QAttention", quantized_self_attention},
          {"com.microsoft.RotaryEmbedding", rotary_embedding}};
}

} // namespace sennit::import::onnx
