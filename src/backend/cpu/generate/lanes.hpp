// Loops whose iterations are the lanes of vectors, and moving data between lanes.
#pragma once

#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

/// The lanes of one access. Lane i is at the given coordinates, but i further along the lane axis.
struct Lanes {
  int count = 1;
  /// None if all lanes take part.
  Expr mask;
  /// Whether the coordinate on the lane axis is a multiple of `count`.
  bool aligned = true;
};

/// The mask of the first `active` lanes, where `active` may be anything.
Expr first_lanes(Expr active, int count);
/// Either may be none.
Expr both(Expr a, Expr b);

using LaneBody = std::function<void(Expr start, const Lanes& lanes)>;
using LaneFold = std::function<Exprs(Expr start, const Lanes& lanes, const Exprs& carried)>;

/// Steps through a range `count` elements at a time. With `ragged`, the body is emitted a second
/// time, under a mask, for what is left at the end.
void for_lanes(Writer& writer, const Range& range, int count, bool ragged, const LaneBody& body);
Exprs fold_lanes(Writer& writer, const Range& range, int count, bool ragged, const Exprs& initial,
                 const LaneFold& body);
/// For an extent that is part of the code, unless it is open.
void for_lanes(Writer& writer, Size extent, const LaneBody& body);

/// A vector of neighbours from `first` on, along an axis of that extent. Lanes outside get `fill`.
Expr load_within(Expr first, Expr extent, Expr fill, const std::function<Expr(const Lanes&)>& load);

/// Combines all lanes into a scalar, pairwise.
Expr reduce_lanes(Expr vector, const std::function<Expr(Expr, Expr)>& combine);

/// Of as many vectors as they have lanes: lane i is the sum of vector i.
Expr sum_each(Exprs vectors);

/// Transposes a square of elements in registers. `column(i)` gives lane i of every row, and the
/// rows go to `index`, `index + row_stride` and so on.
void store_transposed(Writer& writer, Expr buffer, Expr index, Operand row_stride,
                      const std::function<Expr(int)>& column);

} // namespace sennit::cpu
