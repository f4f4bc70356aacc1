// The attention and the rotary embedding that ONNX Runtime's model builder writes.
#include "graph/compressed.hpp"
#include "import/onnx/heads.hpp"
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

using enum ElementType;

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

/// How a cache holds keys or values: as floats, or in steps of a scale with 8 or 4 bits.
struct CacheFormat {
  std::optional<NodeId> scale;
  bool has_nibbles = false;
  static constexpr int nibble_bias = 8;

  NodeId store(Builder& builder, NodeId heads) const {
    if (!scale) {
      return heads;
    }
    const NodeId bytes =
        quantize(builder, heads, {*scale, filled(builder, i8, 0, builder.shape(*scale))});
    if (!has_nibbles) {
      return bytes;
    }
    const Size pairs = builder.shape(heads)[3] / 2;
    require(2 * pairs == builder.shape(heads)[3], "a cache of 4 bits needs heads of an even width");
    const NodeIds halves{builder.slice(bytes, 3, 0, pairs, 2),
                         builder.slice(bytes, 3, 1, pairs, 2)};
    return builder.map("pack_nibbles", halves, [](const Exprs& x) {
      const auto nibble = [](Expr byte) {
        return minimum(maximum(convert(byte, i32) + nibble_bias, 0), 15);
      };
      return convert(nibble(x[0]) | (nibble(x[1]) << 4), u8);
    });
  }

  NodeId load(Builder& builder, NodeId cache) const {
    if (!scale) {
      return cache;
    }
    const NodeId steps =
        has_nibbles ? center(builder, unpack(builder, cache, 3, graph::Code::u4), nibble_bias)
                    : center(builder, cache, 0);
    return product_of(builder, steps, *scale);
  }
};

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
        window_(call.integer("local_window_size", -1)), slides_(call.flag("sliding_window_cache")),
        is_first_(!slides_ && !call.has_input(query_lengths) && total_ == length_),
        appends_(!slides_ && !call.has_input(query_lengths) && cached_ + length_ == total_ &&
                 (is_first_ || batch_ == 1)),
        seen_(slides_ ? cached_ + length_ : total_) {
    require(call.has_input(past_keys) == call.has_input(past_values),
            "past keys and values go together");
    require(builder_.shape(given_.keys)[2] == length_, "expected as many new keys as queries");
    if (slides_) {
      require(window_ > 0 && window_ <= cached_, "a sliding cache of ", cached_,
              " positions cannot hold a window of ", window_);
    } else {
      require(total_ >= length_ && (call.has_input(query_lengths) || total_ - length_ <= cached_),
              "the total length ", total_, " does not fit ", cached_, " past and ", length_,
              " new positions");
    }
  }

  NodeIds run() {
    read_lengths();
    normalize(given_.queries, query_weights, "q_norm_epsilon");
    normalize(given_.keys, key_weights, "k_norm_epsilon");
    rotate();
    const auto [keys, present_keys] = update(past_keys, given_.keys, "k_quant_type", key_scale);
    const auto [values, present_values] =
        update(past_values, given_.values, "v_quant_type", value_scale);
    const NodeId all_scores = scores(keys);
    const std::optional<NodeId> visible = is_visible(builder_.shape(all_scores));
    const NodeId shares = softmax(visible ? masked(builder_, *visible, all_scores) : all_scores);
    const ElementType element = call_.held_input(0).element;
    Values results{
        {weighted_values(builder_, shares, values), element}, present_keys, present_values};
    if (const int64_t kind = call_.integer("qk_output", 0); kind != 0) {
      if (slides_) {
        fail_unsupported("the scores of a sliding cache are not supported as an output");
      }
      const NodeId shown =
          visible ? chosen(builder_, *visible, all_scores, filled(builder_, f32, 0)) : all_scores;
      results.push_back({kind == 1 ? shown : shares, element});
    }
    return call_.give(results);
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
    key_scale,
    value_scale,
    query_weights,
    key_weights,
    query_lengths,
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

  NodeId for_each_sequence(size_t index, std::string_view name) const {
    require_length(name, volume(builder_.shape(call_.input(index))), batch_);
    return builder_.reshape(builder_.convert(call_.input(index), i64), {batch_, 1, 1, 1});
  }

  /// Of the first row of a sliding cache, after that many tokens. It evicts several at once.
  NodeId first_position(NodeId tokens) const {
    return builder_.map("evicted", {tokens, builder_.size(cached_)}, [&](const Exprs& x) {
      const Expr stride = x[1] - (window_ - 1);
      return (maximum(x[0] - x[1], 0) + stride - 1) / stride * stride;
    });
  }

  void read_lengths() {
    last_ = for_each_sequence(last_positions, "seqlens_k");
    const bool is_padded = is_first_ || slides_ || call_.has_input(query_lengths);
    const Size least = is_padded ? Size(0) : (appends_ ? total_ : length_) - 1;
    call_.require_within(call_.input(last_positions), least, total_ - 1,
                         appends_ && !is_first_ ? "the last position of a sequence without padding"
                                                : "last positions");
    count_ = builder_.size(length_);
    if (is_first_ || appends_) {
      row_ = start_ = builder_.sizes({i64, {1, 1, 1, 1}}, {total_ - length_});
      return;
    }
    const NodeId tokens = sum_of(builder_, last_, filled(builder_, i64, 1));
    if (call_.has_input(query_lengths)) {
      call_.require_within(call_.input(query_lengths), 0, length_, "query lengths");
      count_ = for_each_sequence(query_lengths, "query_seqlens");
    } else if (slides_) {
      count_ = builder_.map("unpadded", {count_, tokens},
                            [](const Exprs& x) { return minimum(x[0], x[1]); });
    }
    row_ = start_ = difference_of(builder_, tokens, count_);
    if (slides_) {
      row_ = difference_of(builder_, start_, first_position(start_));
      evicted_ = difference_of(builder_, first_position(tokens), first_position(start_));
    }
    if (call_.has_input(query_lengths)) {
      call_.require_within(start_, 0, slides_ ? total_ : cached_, "past lengths");
    }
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

  void rotate() {
    const bool is_interleaved = call_.flag("rotary_interleaved");
    if (!call_.flag("do_rotary")) {
      std::ranges::for_each(std::array{cosines, sines, position_ids},
                            [&](size_t unused) { call_.optional_input(unused); });
      return;
    }
    const Size limit = require_rank(builder_, call_.input(cosines), 2, "cos_cache")[0];
    NodeId places = 0;
    if (call_.has_input(position_ids)) {
      places = read_positions(call_, position_ids, length_, limit,
                              total_ == length_ && !call_.has_input(query_lengths));
    } else {
      if (call_.has_input(query_lengths)) {
        call_.require_within(call_.input(last_positions), 0, limit - 1, "last positions");
      } else {
        require(total_ <= limit, "the caches of cosines and sines have only ", limit, " positions");
      }
      places = sum_of(builder_, builder_.reshape(start_, {builder_.shape(start_)[0], 1}),
                      positions(builder_, length_));
    }
    const Rotation rotation = look_up_rotation(call_, cosines, places, is_interleaved);
    given_.queries = rotated(builder_, given_.queries, rotation);
    given_.keys = rotated(builder_, given_.keys, rotation);
  }

  CacheFormat read_format(std::string_view kind, size_t scale, const Sizes& heads) const {
    const int64_t bits = call_.integer("kv_cache_bit_width", 0);
    if (!call_.choice<bool>(kind, {{"NONE", false}, {"PER_TENSOR", true}, {"PER_CHANNEL", true}})) {
      return {};
    }
    require(bits == 4 || bits == 8, "'kv_cache_bit_width' is ", bits, ", expected 4 or 8");
    const NodeId scales = float_input(call_, scale);
    const Sizes shape =
        volume(builder_.shape(scales)) == 1 ? Sizes{} : Sizes{1, heads[1], 1, heads[3]};
    require_length("scale", volume(builder_.shape(scales)), volume(shape));
    return {builder_.reshape(scales, shape), bits == 4};
  }

  /// The rows of `heads` from the position `first` on, as many as `count`.
  NodeId rows_from(NodeId heads, NodeId first, Size count) const {
    const Sizes shape = builder_.shape(heads);
    const NodeId rows = sum_of(builder_, positions(builder_, count, 2), first);
    return take_along(builder_, heads,
                      builder_.broadcast(rows, {batch_, shape[1], count, shape[3]}), 2);
  }

  /// The past cache with the new rows in it, and zeros after the end of each sequence.
  NodeId insert(size_t past, NodeId fresh) const {
    if (appends_ && !call_.has_input(past)) {
      return fresh;
    }
    const Sizes shape = builder_.shape(fresh);
    const NodeId cache = builder_.widen(call_.input(past));
    require_same_element(builder_, {cache, fresh});
    require_shape(builder_, cache, {batch_, shape[1], cached_, shape[3]},
                  "past_key and past_value");
    if (appends_) {
      return builder_.concat({cache, fresh}, 2);
    }
    const Size extent = std::max(cached_, seen_);
    const NodeId zero = filled(builder_, element_of(builder_, fresh), 0);
    if (is_first_) {
      return builder_.pad(fresh, 2, 0, extent - length_, zero);
    }
    const NodeId ahead = difference_of(builder_, positions(builder_, extent, 2), row_);
    const NodeId moved =
        length_ == 1
            ? fresh
            : rows_from(fresh, difference_of(builder_, filled(builder_, i64, 0), row_), extent);
    return builder_.map(
        "update_cache", {builder_.pad(cache, 2, 0, extent - cached_, zero), moved, ahead, count_},
        [](const Exprs& x) { return select(x[2] < 0, x[0], select(x[2] < x[3], x[1], 0)); });
  }

  /// What the queries see of a cache, and the cache after this step.
  std::pair<NodeId, Value> update(size_t past, NodeId fresh, std::string_view kind, size_t scale) {
    const CacheFormat format = read_format(kind, scale, builder_.shape(fresh));
    const NodeId all = insert(past, format.store(builder_, fresh));
    const NodeId present = slides_ ? rows_from(all, evicted_, cached_) : all;
    return {format.load(builder_, builder_.slice(all, 2, 0, seen_)),
            {present, format.scale ? element_of(builder_, all) : call_.held_input(0).element}};
  }

  NodeId scores(NodeId keys) {
    const NodeId result =
        soft_capped(builder_, scores_of(builder_, given_.queries, keys, read_scale(call_)),
                    call_.real("softcap", 0));
    if (!call_.has_input(bias)) {
      return result;
    }
    const Sizes shape = builder_.shape(result);
    require_rank(builder_, call_.input(bias), 4, "attention_bias");
    NodeId used = builder_.slice(float_input(call_, bias), 3, 0, total_);
    require_broadcast_to(builder_, used, {batch_, shape[1], length_, total_});
    if (slides_) {
      used = builder_.broadcast(used, {batch_, builder_.shape(used)[1], length_, total_});
      used = moved_axis(builder_,
                        rows_from(moved_axis(builder_, used, 3, 2), first_position(start_), seen_),
                        2, 3);
    }
    return sum_of(builder_, result, used);
  }

  /// Nothing if every query sees every key.
  std::optional<NodeId> is_visible(const Sizes& scores) {
    if (!call_.flag("causal", true)) {
      require(window_ < 0, "a window needs causal attention");
      return in_window(builder_, {1, 1, 1, total_}, last_, -1, 0);
    }
    if (appends_ && length_ == 1 && window_ <= 0) {
      return std::nullopt;
    }
    // The window counts the query itself.
    return in_window(builder_, scores, row_, window_ > 0 ? window_ - 1 : -1, 0);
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
    return builder_.slice(builder_.softmax(all, 3), 3, 0, seen_);
  }

  Call& call_;
  Builder& builder_;
  Projections given_;
  Size batch_;
  /// Of the new keys, of the longest sequence with those, and of the past cache.
  Size length_;
  Size total_;
  Size cached_;
  int64_t window_;
  /// Whether the cache holds only the latest positions.
  bool slides_;
  bool is_first_;
  /// Whether the new keys follow the whole past cache, so that it can grow in place.
  bool appends_;
  /// How many rows of the cache the queries are multiplied with.
  Size seen_;

  // These broadcast to [batch, 1, 1, 1].
  /// The positions of the last key, and of the first new one.
  NodeId last_ = 0;
  NodeId start_ = 0;
  /// The row of the cache for the first new key, and how many of them are no padding.
  NodeId row_ = 0;
  NodeId count_ = 0;
  /// How many rows a sliding cache drops in this step.
  NodeId evicted_ = 0;
};

} // namespace

OperatorTable group_query_operators() {
  return {{"com.microsoft.GroupQueryAttention",
           [](Call& call) { return GroupQueryAttention(call).run(); }},
          {"com.microsoft.RotaryEmbedding", rotary_embedding}};
}

} // namespace sennit::import::onnx
