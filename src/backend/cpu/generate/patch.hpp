// The inputs of one task of a direct convolution, in a form that the inner loop reads with plain
// strides: where they are if possible, and otherwise staged in scratch memory.
#pragma once

#include "backend/cpu/generate/access.hpp"
#include "backend/cpu/generate/paired.hpp"
#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

/// The outputs of one task.
struct Block {
  Exprs batch;
  Expr group;
  Range rows;
  Range columns;
};

/// Divides the output among tasks, its columns in multiples of `column_grain`.
Block take_block(Writer& writer, const Problem& problem, const DirectChoice& choice,
                 int64_t column_grain);

/// Indices count words.
struct Patch {
  Expr words;
  /// The first word that the output at a row and column sees.
  std::function<Expr(Expr row, Expr column)> pixel_index;
  /// From there to the start of each run, and from one word of a run to the next.
  std::function<int64_t(int64_t run)> run_offset;
  Operand stride = 1;
  /// From each pixel of the block to the next, if that is always the same. A tile's rows then
  /// share one address register, and its spare ones may be read.
  std::optional<int64_t> pixel_step;
  /// Stands in for `run_offset` if a table of that would depend on open sizes.
  std::function<Expr(Expr run)> open_run_offset;
  /// If the words are read in place, and so may be far away: from one tile's to the next's.
  Expr next_tile;
  /// If they are staged: prefetches what the tile at this place in the next task will need.
  std::function<void(Expr row, Expr column)> prefetch_next;

  /// `run_offset` in code, for that many runs.
  std::function<Expr(Expr run)> run_locator(Writer& writer, Size runs) const;
};

Patch prepare_patch(Writer& writer, const Problem& problem, const DirectChoice& choice,
                    const Block& block);

/// A patch with a scaled row for each pixel of the block, in order.
Patch gather_rows(Writer& writer, const PairedProduct& product, const Patch& source,
                  const PairedLayout& layout, const DirectChoice& choice, const Block& block);

} // namespace sennit::cpu
