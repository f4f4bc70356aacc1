// Products that pass the multiply-add peak, on cores whose adders would otherwise be idle:
//
//   x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1          (Winograd, 1968)
//
// The last two terms are summed once for each row of inputs and for each output, and start the
// tile's sums. Adding inputs to weights keeps their digits only if they are of like size. So
// channels, rows and outputs are all scaled by powers of two, which rounds nothing.
//
// The error then follows the L2 norms of a row and of an output's weights, and not the sum of
// |x| |w|. A row is *trusted* if it is spread over so many inputs that the latter cannot be small.
#pragma once

#include "backend/cpu/generate/lanes.hpp"
#include "backend/cpu/generate/paired_packing.hpp"
#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {

/// The biased exponent of the power of two that is nearest to the square root.
Expr root_exponent(Expr square);
Expr power_of_two(Expr biased_exponent);
inline Expr inverse_power_of_two(Expr biased_exponent) {
  return power_of_two(254 - biased_exponent);
}

class PairedProduct {
public:
  /// `weights` have that layout. A row's number must be less than `most_rows`.
  PairedProduct(Writer& writer, const Tile& tile, const PairedLayout& layout, Expr weights,
                Size most_rows);

  /// One of the evenly spaced stretches that make up a row.
  struct Run {
    Expr words;
    Expr index;
    Expr length;
    bool is_ragged = false;
  };
  /// Gathers a row from its runs, scales it, and leaves it at `index` of `words`. That may be
  /// where it lies already. A vector past the layout's steps is overwritten, unless those are a
  /// multiple of its length.
  void balance_row(Expr row, Expr runs, const std::function<Run(Expr run)>& source, Expr words,
                   Expr index) const;

  // A matrix is one panel of the weights. A tile has the rows from `first_row` on.
  Exprs first_sums(Expr matrix, Expr first_row) const;
  /// Undoes the scales.
  Exprs finish_sums(Expr matrix, Expr first_row, Exprs sums) const;
  /// Whether the tile has a row before `end` that is trusted, or else one that is not.
  Expr has_row(bool trusted, Expr matrix, Expr first_row, Expr end) const;
  /// Replaces the finished sums of untrusted rows, from `index` of `sums` on, by plain sums over
  /// `run`. The same weights and rows serve those, since their scales round nothing.
  void redo_untrusted(Expr matrix, Expr first_row, const TileRun& run, Expr sums, Expr index,
                      Operand row_stride) const;

private:
  /// Lane i tells of the row `first_row + i`.
  Expr is_trusted(Expr matrix, Expr first_row, int lanes) const;
  Expr load_header(Expr matrix, int64_t field, int vector) const;

  Writer& w_;
  Tile tile_;
  PairedLayout layout_;
  Expr weights_;
  Expr headers_;
  Expr step_scales_;
  Expr steps_;
  Expr inverse_steps_;
  // By row.
  Expr corrections_;
  Expr scales_;
  /// The L1 norm over the L2 norm.
  Expr spreads_;
};

} // namespace sennit::cpu
