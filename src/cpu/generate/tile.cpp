#include "cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

/// Runs up to this long are unrolled whole.
constexpr int64_t shortest_loop = 8;

void add_step(Writer& w, const Tile& tile, const TileRun& run, Expr step, Exprs& sums) {
  Exprs weights;
  for (int v = 0; v < tile.vectors; ++v) {
    const Expr index = run.weight_index + step * tile.width() + v * tile.lanes;
    weights.push_back(w.load(run.weights, index, tile.lanes));
  }
  if (run.prefetch_index) {
    w.prefetch(run.weights, run.prefetch_index + step * words_per_line, 2);
  }
  for (int r = 0; r < tile.rows; ++r) {
    const Expr input = splat(w.load(run.inputs, run.rows[r] + step * run.input_stride), tile.lanes);
    for (int v = 0; v < tile.vectors; ++v) {
      Expr& sum = sums[r * tile.vectors + v];
      sum = tile.arithmetic == Arithmetic::f32 ? multiply_add(input, weights[v], sum)
                                               : dot(sum, bit_cast(input, ElementType::bf16),
                                                     bit_cast(weights[v], ElementType::bf16));
    }
  }
}

} // namespace

ElementType word_type(const Tile& tile) {
  return tile.arithmetic == Arithmetic::f32 ? ElementType::f32 : ElementType::u32;
}

Exprs zero_sums(Writer& writer, const Tile& tile) {
  return Exprs(static_cast<size_t>(tile.rows) * tile.vectors,
               writer.as({ElementType::f32, tile.lanes}, 0));
}

Exprs accumulate(Writer& writer, const Tile& tile, const TileRun& run, const Exprs& sums) {
  // A small tile would spend too much of the processor's width on counting.
  const bool is_small = tile.rows * tile.vectors <= 16;
  const int64_t unrolled =
      run.length < shortest_loop ? run.length : (is_small && run.length % 2 == 0 ? 2 : 1);
  return writer.loop(0, run.length, unrolled, sums, [&](Expr first, Exprs carried) {
    for (int64_t i = 0; i < unrolled; ++i) {
      add_step(writer, tile, run, first + i, carried);
    }
    return carried;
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

void store_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, int64_t row_stride,
                const Exprs& sums) {
  for (int r = 0; r < tile.rows; ++r) {
    for (int v = 0; v < tile.vectors; ++v) {
      writer.store(buffer, index + r * row_stride + v * tile.lanes, sums[r * tile.vectors + v]);
    }
  }
}

Expr next_chunk_share(const Tile& tile, Expr chunk_index, Expr ordinal, int64_t steps) {
  // Later tiles prefetch what they are about to load anyway, which costs no traffic.
  const Expr share = chunk_index + steps * tile.width() + ordinal * (steps * words_per_line);
  return select(ordinal < divide_up(tile.width(), words_per_line), share, chunk_index);
}

} // namespace sennit::cpu
