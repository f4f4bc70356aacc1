#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

int64_t unrolled_steps(const Tile& tile, const TileRun& run) {
  const std::optional<Scalar> length = run.length.builder->constant_of(run.length);
  if (length && length->to_integer() <= longest_unrolled_run) {
    return length->to_integer();
  }
  // A small tile would spend too much of the processor's width on counting.
  return tile.rows * tile.vectors <= 16 && run.is_even ? 2 : 1;
}

void add_step(Writer& w, const Tile& tile, const TileRun& run, Expr step, Exprs& sums) {
  Exprs weights;
  const Expr first =
      run.weight_index + (run.weight_stride ? step * run.weight_stride : step * tile.width());
  weights.reserve(tile.vectors);
  for (int v = 0; v < tile.vectors; ++v) {
    weights.push_back(w.load(run.weights, first + v * tile.lanes, tile.lanes));
  }
  if (run.prefetch) {
    w.prefetch(run.weights, run.prefetch->after(step).index, 2);
  }
  for (int r = 0; r < tile.rows; ++r) {
    const Expr input = splat(w.load(run.inputs, run.rows[r] + step * run.input_stride), tile.lanes);
    for (int v = 0; v < tile.vectors; ++v) {
      Expr& sum = sums[r * tile.vectors + v];
      const Arithmetic& arithmetic = tile.arithmetic;
      sum = arithmetic.is_f32() ? multiply_add(input, weights[v], sum)
                                : dot(sum, bit_cast(input, arithmetic.input),
                                      bit_cast(weights[v], arithmetic.weight));
    }
  }
}

} // namespace

ElementType word_type(const Tile& tile) {
  return tile.arithmetic.is_f32() ? ElementType::f32 : ElementType::u32;
}

ElementType sum_type(const Tile& tile) {
  return is_float(tile.arithmetic.input) ? ElementType::f32 : ElementType::i32;
}

Exprs zero_sums(Writer& writer, const Tile& tile) {
  return Exprs(static_cast<size_t>(tile.rows) * tile.vectors,
               writer.as({sum_type(tile), tile.lanes}, 0));
}

Exprs accumulate(Writer& writer, const Tile& tile, const TileRun& run, const Exprs& sums) {
  const int64_t unrolled = unrolled_steps(tile, run);
  const auto add_steps = [&](Operand begin, Operand end, const Exprs& initial) {
    return run.summation.loop(begin, end, unrolled, run.most_steps, initial,
                              [&](Expr first, Exprs carried) {
                                for (int64_t i = 0; i < unrolled; ++i) {
                                  add_step(writer, tile, run, first + i, carried);
                                }
                                return carried;
                              });
  };
  if (!run.input_lookahead || run.summation.is_long()) {
    return add_steps(0, run.length, sums);
  }
  return writer.loop(0, run.length, words_per_line, sums, [&](Expr first, const Exprs& carried) {
    for (const Expr row : run.rows) {
      writer.prefetch(run.inputs, row + first + run.input_lookahead, 2);
    }
    return add_steps(first, minimum(first + words_per_line, run.length), carried);
  });
}

Exprs load_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, int64_t row_stride) {
  Exprs sums;
  for (int r = 0; r < tile.rows; ++r) {
    for (int v = 0; v < tile.vectors; ++v) {
      sums.push_back(writer.load(buffer, index + r * row_stride + v * tile.lanes, tile.lanes));
    }
  }
  return sums;
}

void store_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, Operand row_stride,
                const Exprs& sums) {
  for (int r = 0; r < tile.rows; ++r) {
    for (int v = 0; v < tile.vectors; ++v) {
      writer.store(buffer, index + writer.index(row_stride) * r + v * tile.lanes,
                   sums[r * tile.vectors + v]);
    }
  }
}

Expr prefetch_pace(const Tile& tile, Expr tiles) {
  constexpr int64_t slowest = words_per_line / 4;
  const Expr even = unsigned_divide(tiles + (tile.width() - 1), tiles);
  return minimum(maximum(even, slowest), words_per_line);
}

WeightPrefetch next_chunk_share(const Tile& tile, Expr chunk_index, Expr steps, Expr ordinal,
                                Expr pace) {
  // Spare tiles prefetch what they are about to load anyway, which costs no traffic.
  const Expr before = ordinal * pace;
  return {select(before < tile.width(), chunk_index + steps * (before + tile.width()), chunk_index),
          pace};
}

} // namespace sennit::cpu
