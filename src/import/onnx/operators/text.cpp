// Counting the n-grams in rows of integer tokens.
#include "base/stop.hpp"
#include "import/onnx/operators.hpp"
#include "ops/for_each_index.hpp"

#include <bit>
#include <set>

namespace sennit::import::onnx {
namespace {

using ops::Array;
using enum ElementType;

constexpr uint32_t hash_factor = 0x9e3779b1;

/// The n-grams of one length, in a hash table with linear probing.
struct GramTable {
  int64_t length;
  int bits;
  /// The number of a gram, or that of all for none. It goes on past its end rather than wrap.
  std::vector<int32_t> slots;
  /// By gram, the first that equals it.
  std::vector<int32_t> firsts;
  int64_t most_probes = 1;

  GramTable(std::span<const int64_t> pool, int64_t gram_length)
      : length(gram_length), bits(std::bit_width(pool.size() / length) + 2) {
    const auto count = static_cast<int32_t>(std::ssize(pool) / length);
    const auto gram = [&](int64_t number) { return pool.subspan(number * length, length); };
    slots.assign((size_t{1} << bits) + count, count);
    for (int32_t number = 0; number < count; ++number) {
      throw_if_stopped();
      uint32_t hash = 0;
      for (const int64_t token : gram(number)) {
        hash = (hash + static_cast<uint32_t>(token)) * hash_factor;
      }
      const int64_t home = hash >> (32 - bits);
      int64_t slot = home;
      while (slots[slot] != count && !std::ranges::equal(gram(slots[slot]), gram(number))) {
        ++slot;
      }
      slots[slot] = std::min(slots[slot], number);
      firsts.push_back(slots[slot]);
      most_probes = std::max(most_probes, slot - home + 1);
    }
  }
};

/// How often each of `grams` occurs in each row of `tokens`, with evenly spaced tokens that are at
/// most `widest_step` apart. Gives f32 [rows, grams].
NodeId count_occurrences(Builder& builder, NodeId tokens, std::span<const int64_t> grams,
                         int64_t length, int64_t widest_step) {
  const GramTable table(grams, length);
  const int64_t count = std::ssize(table.firsts);
  const NodeId slots = list_constant(builder, i32, table.slots);
  const NodeId pool = list_constant(builder, i64, Integers(grams.begin(), grams.end()));
  const Sizes shape = builder.shape(tokens);
  const auto look_up = [&](ops::Arrays& arrays, const Exprs& at) {
    kernel::Builder& code = arrays.code();
    const Array rows = arrays.read(tokens);
    const Array numbers = arrays.read(slots);
    const Array known = arrays.read(pool);
    const Array totals = arrays.update(filled(builder, i32, 0, {shape[0], count}));
    const Expr none = convert(arrays.argument(count), i32);
    const Expr step = at[1] + 1;
    code.if_then(at[2] + step * (length - 1) < rows.extent(1), [&] {
      const auto token = [&](Expr i) { return rows.load({at[0], at[2] + i * step}); };
      const Expr hash =
          code.loop(0, length, 1, {code.as({u32}, 0)}, [&](Expr i, const Exprs& so_far) {
            return Exprs{(so_far[0] + convert(token(i), u32)) * hash_factor};
          })[0];
      const Expr home = convert(hash >> convert(arrays.argument(32 - table.bits), u32), i64);
      code.loop(0, arrays.argument(table.most_probes), 1, [&](Expr probe) {
        const Expr number = numbers.load({home + probe});
        code.if_then(number < none, [&] {
          const auto compare = [&](Expr i, const Exprs& is_equal) {
            return Exprs{is_equal[0] &
                         equal(token(i), known.load({convert(number, i64) * length + i}))};
          };
          code.if_then(
              code.loop(0, length, 1, {code.as(kernel::condition_type, 1)}, compare)[0], [&] {
                code.atomic(kernel::Atomic::add, totals.buffer(),
                            totals.index({at[0], convert(number, i64)}), code.as({i32}, 1));
              });
        });
      });
    });
  };
  const NodeId totals =
      ops::for_each_index(builder, "count_grams", {shape[0], widest_step, shape[1]}, look_up)[0];
  return builder.convert(builder.gather(totals, list_constant(builder, i32, table.firsts), 1), f32);
}

/// f32 [rows, n-grams of the pool]
NodeId count_pool(Call& call, NodeId tokens) {
  Builder& builder = call.builder();
  const auto integer = [&](std::string_view name) {
    return required(call.attribute<int64_t>(name), name);
  };
  const int64_t shortest = integer("min_gram_length");
  const int64_t longest = integer("max_gram_length");
  const int64_t skips = integer("max_skip_count");
  require(shortest > 0 && longest >= shortest && skips >= 0,
          "the lengths must be positive and in order, and the skips not negative");
  const Integers pool = required(call.attribute<Integers>("pool_int64s"), "pool_int64s");
  Integers starts = required(call.attribute<Integers>("ngram_counts"), "ngram_counts");
  starts.push_back(std::ssize(pool));
  require(starts[0] >= 0 && std::ranges::is_sorted(starts), "'ngram_counts' does not fit the pool");

  const Shape shape = builder.shape(tokens);
  NodeIds counts{filled(builder, f32, 0, {shape[0], 0})};
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const int64_t size = starts[length] - starts[length - 1];
    require(size % length == 0, size, " tokens do not divide into n-grams of ", length);
    if (size == 0 || length < shortest || length > longest) {
      counts.push_back(filled(builder, f32, 0, {shape[0], size / length}));
      continue;
    }
    const std::span grams = std::span(pool).subspan(starts[length - 1], size);
    const int64_t widest_step = length == 1 ? 1 : std::min(skips, shape[1]) + 1;
    counts.push_back(count_occurrences(builder, tokens, grams, length, widest_step));
  }
  return builder.concat(counts, 1);
}

NodeId weighted(Call& call, NodeId counts) {
  Builder& builder = call.builder();
  required(call.attribute<std::string>("mode"), "mode");
  const auto [is_counted, is_weighted] = call.choice<std::pair<bool, bool>>(
      "mode", {{"TF", {true, false}}, {"IDF", {false, true}}, {"TFIDF", {true, true}}});
  if (!is_counted) {
    counts = builder.map("occurs", {counts}, [](const Exprs& x) { return minimum(x[0], 1); });
  }
  const auto weights = call.attribute<std::vector<float>>("weights");
  if (!is_weighted || !weights || weights->empty()) {
    return counts;
  }
  require_length("weights", weights->size(), builder.shape(counts)[1]);
  return product_of(builder, counts, list_constant(builder, f32, *weights));
}

NodeIds term_frequencies(Call& call) {
  Builder& builder = call.builder();
  Shape shape = builder.shape(call.input(0));
  require(is_integer(call.held_input(0).element) && (shape.size() == 1 || shape.size() == 2),
          "expected a row of integers, or several");
  const NodeId counts =
      weighted(call, count_pool(call, with_rank(builder, builder.convert(call.input(0), i64), 2)));
  const Integers columns = required(call.attribute<Integers>("ngram_indexes"), "ngram_indexes");
  require_length("ngram_indexes", columns.size(), builder.shape(counts)[1]);
  require(!columns.empty() && std::ranges::min(columns) >= 0,
          "'ngram_indexes' must hold positions");
  shape.back() = checked_add(std::ranges::max(columns), 1);

  if (std::set(columns.begin(), columns.end()).size() == columns.size() &&
      shape.back() == std::ssize(columns)) {
    const Axes sources = inverse(Axes(columns.begin(), columns.end()));
    const NodeId order = list_constant(builder, i64, Integers(sources.begin(), sources.end()));
    return {builder.reshape(builder.gather(counts, order, 1), shape)};
  }
  const NodeId zeros = with_rank(builder, filled(builder, f32, 0, shape), 2);
  const NodeId places =
      builder.broadcast(list_constant(builder, i64, columns), builder.shape(counts));
  const NodeId result = call.invoke("ScatterElements",
                                    {Value::of(builder, zeros), Value::of(builder, places),
                                     Value::of(builder, counts)},
                                    {{"axis", int64_t{1}}, {"reduction", std::string("add")}})
                            .node;
  return {builder.reshape(result, shape)};
}

} // namespace

OperatorTable text_operators() {
  return {{"TfIdfVectorizer", term_frequencies}};
}

} // namespace sennit::import::onnx
