// The innermost loop of every product: a tile of sums in registers, fed by broadcast inputs and
// vectors of weights.
#pragma once

#include "cpu/generate/writer.hpp"
#include "cpu/select/tile.hpp"

namespace sennit::cpu {

/// One run of a reduction. Indices count words.
struct TileRun {
  Expr length;
  Expr inputs;
  /// The first word of each row, and the distance to the next.
  Exprs rows;
  int64_t input_stride = 1;
  /// The weights of the first step, which the others follow.
  Expr weights;
  Expr weight_index;
  /// Step i prefetches the i-th cache line from here. May be none.
  Expr prefetch_index;
  /// Whether `length` is known to be even.
  bool is_even = false;
  /// If given, each line of each row is prefetched this many words further on, for the next tile.
  Expr input_lookahead;
};

/// The type of the buffers in a `TileRun`.
ElementType word_type(const Tile& tile);
ElementType sum_type(const Tile& tile);

/// Sums are listed row by row.
Exprs zero_sums(Writer& writer, const Tile& tile);
Exprs accumulate(Writer& writer, const Tile& tile, const TileRun& run, const Exprs& sums);
Exprs load_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, int64_t row_stride);
void store_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, Operand row_stride,
                const Exprs& sums);

/// Weights come from far away, but all tiles of a task pass over one chunk of `steps` steps before
/// any needs the next. So the first few each prefetch a share of that next chunk. This gives the
/// `prefetch_index` of the tile with this ordinal, at the start of the chunk.
Expr next_chunk_share(const Tile& tile, Expr chunk_index, Expr ordinal, Expr steps);

inline constexpr int64_t words_per_line = 16;
/// A run of a constant length up to this has no loop.
inline constexpr int64_t longest_unrolled_run = 7;

} // namespace sennit::cpu
