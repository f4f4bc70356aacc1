// Counting the n-grams in rows of integer tokens.
#include "import/onnx/operators.hpp"
#include "ops/for_each_index.hpp"

namespace sennit::import::onnx {
namespace {

using ops::Array;
using enum ElementType;

/// How often each of `grams` [count, length] occurs in each row of `tokens`, with evenly spaced
/// tokens that are at most `widest_step` apart. Gives f32 [rows, count].
NodeId count_occurrences(Builder& builder, NodeId tokens, NodeId grams, int64_t widest_step) {
  const TensorType type{f32, {builder.shape(tokens)[0], builder.shape(grams)[0]}};
  return ops::for_each_index(
      builder, "count_grams", type.shape, [&](ops::Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const Array rows = arrays.read(tokens);
        const Array pool = arrays.read(grams);
        const auto count_with = [&](Expr step, const Exprs& before) {
          const Expr starts = rows.extent(1) - step * (pool.extent(1) - 1);
          return code.loop(0, starts, 1, before, [&](Expr start, const Exprs& count) {
            const auto compare = [&](Expr i, const Exprs& is_equal) {
              const Expr token = rows.load({at[0], start + i * step});
              return Exprs{is_equal[0] & equal(token, pool.load({at[1], i}))};
            };
            const Expr yes = code.as(kernel::condition_type, 1);
            const Expr is_found = code.loop(0, pool.extent(1), 1, {yes}, compare)[0];
            return Exprs{count[0] + convert(is_found, i32)};
          });
        };
        const Expr end = arrays.argument(widest_step + 1);
        const Expr count = code.loop(1, end, 1, {code.as({i32}, 0)}, count_with)[0];
        arrays.write(type).store(at, convert(count, f32));
      })[0];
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

  const NodeId entries = list_constant(builder, i64, pool);
  const Shape shape = builder.shape(tokens);
  NodeIds counts{filled(builder, f32, 0, {shape[0], 0})};
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const int64_t size = starts[length] - starts[length - 1];
    require(size % length == 0, size, " tokens do not divide into n-grams of ", length);
    if (size == 0 || length < shortest || length > longest) {
      counts.push_back(filled(builder, f32, 0, {shape[0], size / length}));
      continue;
    }
    const NodeId grams = builder.reshape(builder.slice(entries, 0, starts[length - 1], size),
                                         {size / length, length});
    const int64_t widest_step = length == 1 ? 1 : std::min(skips, shape[1]) + 1;
    counts.push_back(count_occurrences(builder, tokens, grams, widest_step));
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
