// One task, for some queries of one head:
//
//   stage the keys and the values as panels
//   for each block of queries:
//     scores = queries x keys
//     for each query: softmax of its scores, through the prologue
//     results = scores x values, through the epilogue
#include "backend/cpu/generate/attention.hpp"

#include "backend/cpu/generate/paired.hpp"
#include "backend/cpu/generate/paired_staging.hpp"
#include "backend/cpu/generate/panel.hpp"
#include "backend/cpu/generate/row.hpp"
#include "backend/cpu/generate/tile.hpp"

#include <numeric>

namespace sennit::cpu {
namespace {

/// A matrix in scratch memory, with a row for each query of a block.
struct Rows {
  /// The same memory, as elements and as the words that a tile reads.
  Expr elements;
  Expr words;
  /// In words.
  Expr stride;

  Rows(Writer& w, Size rows, Size columns, ElementType element = ElementType::f32) {
    const Size row_words = odd_multiple(columns, words_per_line);
    words = w.scratch(element == ElementType::f32 ? element : ElementType::u32, rows * row_words);
    elements = w.reinterpret(words, element);
    stride = w.argument(row_words);
  }

  /// Lanes that are off become zero, which pads the last word.
  void store(Expr row, Expr column, const Lanes& lanes, Expr value) const {
    const ElementType element = elements.type().element;
    value = splat(value, lanes.count);
    row.builder->store(elements, row * stride * (4 / size_of(element)) + column,
                       convert(lanes.mask ? select(lanes.mask, value, 0) : value, element));
  }

  Expr load(Expr row, Expr column, int lanes) const {
    return row.builder->load(words, row * stride + column, lanes);
  }
};

/// The right operand of a product, [steps, outputs] after the leading axes, staged whole.
class Panels {
public:
  /// The left operand has at most `most_rows` rows.
  Panels(Writer& writer, const memory::Storage& storage, const Tile& tile, const Exprs& head,
         Expr steps, Expr outputs, int64_t most_rows)
      : w_(writer), tile_(tile), most_steps_(storage.shape()[head.size()]), steps_(steps),
        outputs_(outputs) {
    const Size rows = round_up(most_steps_, writer.lanes());
    const Size panels = divide_up(storage.shape().back(), tile.width());
    std::optional<PairedLayout> layout;
    if (tile.arithmetic.is_paired) {
      layout = {panels, most_steps_, most_steps_, tile.width()};
    }
    buffer_ =
        writer.scratch(word_type(tile), layout ? layout->words() : rows * (panels * tile.width()));
    rows_ = writer.argument(rows);
    const PanelSource source(writer, storage, head.size() + 1, head.size());
    writer.loop(0, outputs, tile.width(), [&](Expr first) {
      source.stage(
          {first, minimum(first + tile.width(), outputs)}, true, steps,
          [&](Expr output, Expr step) { return joined(head, {step, output}); }, buffer_,
          first * rows_, tile.width());
    });
    if (layout) {
      balance_staged(writer, *layout, buffer_, outputs);
      paired_.emplace(writer, tile, *layout, buffer_, most_rows);
    }
  }

  /// The spare rows and columns of the last tiles hold anything, and are not used. Paired products
  /// scale `left` in place.
  void multiply(const Rows& left, Expr count, const Rows& result) const {
    if (paired_) {
      w_.loop(0, count, 1, [&](Expr row) {
        const PairedProduct::Run whole{left.words, row * left.stride, steps_};
        paired_->balance_row(
            row, w_.index(1), [&](Expr) { return whole; }, left.words, whole.index);
      });
    }
    w_.loop(0, outputs_, tile_.width(), [&](Expr first) {
      w_.loop(0, count, tile_.rows, [&](Expr top) {
        const int64_t per_word = tile_.arithmetic.elements_per_word();
        TileRun run{
            (steps_ + (per_word - 1)) / per_word, left.words, {}, 1, buffer_, first * rows_};
        run.summation = {ElementType::f32, most_steps_};
        run.most_steps = most_steps_;
        run.is_even = most_steps_.is_always_multiple_of(2 * per_word);
        for (int row = 0; row < tile_.rows; ++row) {
          run.rows.push_back((top + row) * left.stride);
        }
        const Expr index = top * result.stride + first;
        if (paired_) {
          multiply_paired(first / tile_.width(), {top, count}, run, result, index);
        } else {
          store_sums(w_, tile_, result.words, index, result.stride,
                     accumulate(w_, tile_, run, zero_sums(w_, tile_)));
        }
      });
    });
  }

private:
  /// The tile that starts at `rows.begin`. Rows that paired products cannot trust get plain sums.
  void multiply_paired(Expr panel, const Range& rows, const TileRun& run, const Rows& result,
                       Expr index) const {
    TileRun trusted = run;
    trusted.length = select(paired_->has_row(true, panel, rows.begin, rows.end), run.length, 0);
    const Exprs sums = accumulate(w_, tile_, trusted, paired_->first_sums(panel, rows.begin));
    store_sums(w_, tile_, result.words, index, result.stride,
               paired_->finish_sums(panel, rows.begin, sums));
    w_.if_then(paired_->has_row(false, panel, rows.begin, rows.end), [&] {
      paired_->redo_untrusted(panel, rows.begin, run, result.words, index, result.stride);
    });
  }

  Writer& w_;
  Tile tile_;
  Size most_steps_;
  Expr steps_;
  Expr outputs_;
  Expr buffer_;
  Expr rows_;
  std::optional<PairedProduct> paired_;
};

Expr finish_weight(Writer& w, const graph::Node& node, Expr weight) {
  const kernel::SharedFunction& function = node.as<graph::Attention>()->function;
  return function ? w.vectorized(*function, {weight}, weight.type().lanes)[0] : weight;
}

/// Calls `body` for each vector of a short row, without a loop.
Exprs map_vectors(Writer& w, int64_t extent,
                  const std::function<Expr(Expr start, const Lanes&)>& body) {
  Exprs vectors;
  for (int64_t start = 0; start < extent; start += w.lanes()) {
    const Expr mask =
        extent - start < w.lanes() ? first_lanes(w.index(extent - start), w.lanes()) : Expr{};
    vectors.push_back(body(w.index(start), {w.lanes(), mask}));
  }
  return vectors;
}

/// A task is one query, whose scores are dot products with the rows of the keys.
void emit_streaming(Writer& w, const graph::Node& node, const memory::Step& step) {
  const memory::Storage& key_storage = step.operands[graph::Attention::keys].storage;
  const size_t last = key_storage.rank() - 1;
  const Size key_count = key_storage.shape()[last];
  const Exprs query_at = w.each_of(part_of(node.type.shape, 0, last));
  const Exprs head = part_of(query_at, 0, last - 1);
  const Expr length = w.argument(key_count);
  const Expr scores = w.scratch(ElementType::f32, key_count);
  const auto reader = [&](size_t operand, size_t lane_axis) {
    return [&w, access = Access(w, step.operands[operand].storage, {lane_axis})](
               const Exprs& at, const Lanes& lanes) {
      const Expr value = splat(access.load(at, lanes), w.lanes());
      return lanes.mask ? select(lanes.mask, value, 0) : value;
    };
  };
  const auto queries = reader(graph::Attention::queries, last);
  const auto keys = reader(graph::Attention::keys, last - 1);
  const auto values = reader(graph::Attention::values, last);
  const Expr zeros = w.as({ElementType::f32, w.lanes()}, 0);

  const int64_t depth = key_storage.shape()[last - 1];
  const Exprs query = map_vectors(
      w, depth, [&](Expr i, const Lanes& lanes) { return queries(joined(query_at, {i}), lanes); });
  w.loop(0, length, w.lanes(), [&](Expr first) {
    Exprs products(w.lanes(), zeros);
    for (int lane = 0; lane < w.lanes(); ++lane) {
      const Expr key = minimum(first + lane, length - 1);
      const Exprs row = map_vectors(w, depth, [&](Expr i, const Lanes& lanes) {
        return keys(joined(head, {i, key}), lanes);
      });
      for (size_t i = 0; i < row.size(); ++i) {
        products[lane] = multiply_add(query[i], row[i], products[lane]);
      }
    }
    w.store(scores, first, sum_each(products));
  });

  const MapAccess prologue(w, input_port(node, step), {last});
  const auto load = [&](const Row::Cursor& cursor) {
    return prologue.apply(w.load(scores, cursor.slot, w.lanes()), cursor.at, cursor.lanes);
  };
  const auto store = [&](const Row::Cursor& cursor, Expr weight) {
    w.store(scores, cursor.slot, finish_weight(w, node, weight));
  };
  SavedRow loops(w, Row(w, query_at, {}, length), load, scores, store);
  emit_softmax(loops);

  const int64_t features = node.type.shape[last];
  const Exprs sums =
      Summation(ElementType::f32, key_count)
          .loop(0, length, 1, key_count, Exprs(divide_up(features, w.lanes()), zeros),
                [&](Expr key, const Exprs& so_far) {
                  auto sum = so_far.begin();
                  return map_vectors(w, features, [&](Expr i, const Lanes& lanes) {
                    return multiply_add(w.load(scores, key), values(joined(head, {key, i}), lanes),
                                        *sum++);
                  });
                });
  const Expr results = w.scratch(ElementType::f32, features);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    w.store(results, i * w.lanes(), sums[i]);
  }
  const PortAccess output(w, output_port(node, step), {last});
  for_lanes(w, features, [&](Expr i, const Lanes& lanes) {
    output.store(joined(query_at, {i}), lanes, w.load(results, i, lanes.count));
  });
}

} // namespace

Kernel generate_attention(Writer& w, const graph::Node& node, const memory::Step& step,
                          const AttentionChoice& choice) {
  if (choice.streams) {
    emit_streaming(w, node, step);
    return w.finish_kernel();
  }
  const memory::Storage& query_storage = step.operands[graph::Attention::queries].storage;
  const size_t last = query_storage.rank() - 1;
  const Sizes heads(node.type.shape.begin(), node.type.shape.end() - 2);
  const Size query_count = query_storage.shape()[last - 1];
  const Size depth = query_storage.shape()[last];
  const Size key_count = step.operands[graph::Attention::keys].storage.shape()[last];
  const Size features = node.type.shape[last];

  const auto& [score_tile, result_tile, streams, queries_per_task] = choice;
  const ElementType factor = score_tile.arithmetic.input;
  const int64_t block = std::lcm(score_tile.rows, result_tile.rows);
  const Range queries = w.share(query_count, query_count / queries_per_task, block);
  const Exprs head = w.each_of(heads);
  const Expr length = w.argument(key_count);

  const Panels keys(w, step.operands[graph::Attention::keys].storage, score_tile, head,
                    w.fixed(depth), length, block);
  const Panels values(w, step.operands[graph::Attention::values].storage, result_tile, head, length,
                      w.fixed(features), block);
  const Rows staged(w, block, depth, factor);
  const Rows weights(w, block, key_count, factor);
  const Rows scores(w, block, round_up(key_count, score_tile.width()));
  const Rows results(w, block, round_up(features, result_tile.width()));
  // Narrow vectors go through the softmax side by side, and share the constants of `exp`.
  const int vectors = static_cast<int>(words_per_line) / w.lanes();
  const Expr saved = w.scratch(ElementType::f32, round_up(key_count, words_per_line));
  const Access query_source(w, query_storage, {last});
  const MapAccess prologue(w, input_port(node, step), {last});
  const PortAccess output(w, output_port(node, step), {last});

  w.loop(queries.begin, queries.end, block, [&](Expr first) {
    const Expr count = minimum(queries.end - first, block);
    w.loop(0, count, 1, [&](Expr row) {
      for_lanes(w, depth, [&](Expr i, const Lanes& lanes) {
        staged.store(row, i, lanes, query_source.load(joined(head, {first + row, i}), lanes));
      });
    });
    keys.multiply(staged, count, scores);
    w.loop(0, count, 1, [&](Expr row) {
      const auto load = [&](const Row::Cursor& cursor) {
        return prologue.apply(scores.load(row, cursor.slot, cursor.lanes.count), cursor.at,
                              cursor.lanes);
      };
      const auto store = [&](const Row::Cursor& cursor, Expr weight) {
        weights.store(row, cursor.slot, cursor.lanes, finish_weight(w, node, weight));
      };
      SavedRow loops(w, Row(w, joined(head, {first + row}), {}, length, vectors), load, saved,
                     store);
      emit_softmax(loops);
    });
    values.multiply(weights, count, results);
    w.loop(0, count, 1, [&](Expr row) {
      for_lanes(w, features, [&](Expr i, const Lanes& lanes) {
        output.store(joined(head, {first + row, i}), lanes, results.load(row, i, lanes.count));
      });
    });
  });
  return w.finish_kernel();
}

} // namespace sennit::cpu
