// The innermost loop of every product: a tile of sums in registers, fed by broadcast inputs and
// vectors of weights.
#pragma once

#include "backend/common/summation.hpp"
#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/tile.hpp"

namespace sennit::cpu {

/// Weights that the steps of a run ask for ahead of their use: step i those at `index + i * pace`.
struct WeightPrefetch {
  Expr index;
  Expr pace;

  WeightPrefetch after(Expr steps) const { return {index + steps * pace, pace}; }
};

/// One run of a reduction. Indices count words.
struct TileRun {
  Expr length;
  Expr inputs;
  /// The first word of each row, and the distance to the next.
  Exprs rows;
  Operand input_stride = 1;
  /// The weights of the first step, which the others follow.
  Expr weights;
  Expr weight_index;
  std::optional<WeightPrefetch> prefetch;
  /// Whether `length` is known to be even.
  bool is_even = false;
  /// If given, each line of each row is prefetched this many words further on, for the next tile.
  Expr input_lookahead;
  Summation summation;
  /// A bound on `length`, for `summation`.
  Size most_steps = 0;
  /// From one step's weights to the next's. None stands for the tile's width.
  Expr weight_stride;
  /// For narrow sums: how many products they add up.
  int narrow_terms = 2;
};

/// The type of the buffers in a `TileRun`.
ElementType word_type(const Tile& tile);
ElementType sum_type(const Tile& tile);

/// The words of two steps.
using TwoSteps = std::array<Expr, 2>;
/// Adds their products of u8 and i8 to sums of i32, by way of sums of i16 that have 1, 2 or 4
/// terms. Those are exact if their inputs add up to at most 256.
Expr add_narrow_sums(Expr sums, const TwoSteps& inputs, const TwoSteps& weights, int terms);

/// Sums are listed row by row.
Exprs zero_sums(Writer& writer, const Tile& tile);
Exprs accumulate(Writer& writer, const Tile& tile, const TileRun& run, const Exprs& sums);
Exprs load_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, int64_t row_stride);
void store_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, Operand row_stride,
                const Exprs& sums);

/// Weights come from far away, but all tiles of a task pass over one chunk of `steps` steps before
/// any needs the next. So each prefetches a share of that next chunk, at a pace that keeps memory
/// evenly busy: a burst would outrun it, and stall the arithmetic.
Expr prefetch_pace(const Tile& tile, Expr tiles);
/// The share of the tile with this ordinal.
WeightPrefetch next_chunk_share(const Tile& tile, Expr chunk_index, Expr steps, Expr ordinal,
                                Expr pace);

/// A long epilogue is one chain of dependent operations, which narrow vectors run side by side.
int epilogue_lanes(const Tile& tile, Size outputs);

/// The least odd multiple of `unit` from `words` on. Rows at that distance keep out of each other's
/// cache sets.
inline Size odd_multiple(Size words, int64_t unit) {
  return divide_up(words, unit) / 2 * (2 * unit) + unit;
}

inline constexpr int64_t words_per_line = 16;
/// A run of a constant length up to this has no loop.
inline constexpr int64_t longest_unrolled_run = 7;

} // namespace sennit::cpu
