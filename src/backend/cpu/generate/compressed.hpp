// The inner loops of a direct product whose weights stay compressed: see `Compression`.
#pragma once

#include "backend/cpu/generate/patch.hpp"

namespace sennit::cpu {

/// Ranges count steps of the reduction, and hold whole blocks.
class CompressedWeights {
public:
  CompressedWeights(Writer& writer, const Problem& problem, const Tile& tile,
                    const Compression& compression);

  /// Writes [step][output in the panel] as f32.
  void expand(Expr panel, const Range& steps, Expr buffer) const;
  /// Expands them in registers. `rows` are the indices of the tile's rows among the `inputs`.
  Exprs accumulate(Expr panel, const Range& steps, Expr inputs, const Exprs& rows,
                   const Exprs& sums) const;

  /// Rounds a task's rows for `accumulate_rounded`. Each is at `index_of` its number.
  void round_input(Expr inputs, Expr rows, int64_t most_rows,
                   const std::function<Expr(Expr)>& index_of);
  /// Sums each block in integers, and scales it then.
  Exprs accumulate_rounded(Expr panel, const Range& steps, Expr tile, const Exprs& sums) const;

private:
  using Step = std::function<Exprs(Expr step, const Exprs& weights, Exprs carried)>;

  Range blocks_of(const Range& steps) const;
  /// One row of a block, as vectors of words.
  Exprs load_row(Expr panel, Expr block, Operand row) const;
  /// Likewise as f32, for the scales and the zero points.
  Exprs load_parameters(Expr panel, Expr block, int64_t which) const;
  Exprs for_each_step(Expr panel, Expr block, const Exprs& initial, const Step& body) const;

  // A rounded block of a row is a record of words: its integers, its step, and its correction.
  int64_t integer_words() const;
  int64_t record_words() const { return integer_words() + 2; }
  Expr record_index(Expr tile, Expr block, Operand row) const;
  void round_block(Expr inputs, Expr index, Expr record) const;
  Exprs add_dots(const Exprs& words, Expr first_input, Exprs dots) const;

  Writer& w_;
  Tile tile_;
  Compression compression_;
  Summation summation_;
  int64_t most_blocks_;
  Expr blocks_;
  Expr packed_;
  Expr records_;
};

} // namespace sennit::cpu
