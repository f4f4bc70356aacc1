#include "backend/cpu/generate/sweep.hpp"

#include <algorithm>

namespace sennit::cpu {

Sweep divide_sweep(Writer& writer, const Sizes& shape, Size work, int column_grain, int row_grain) {
  // A few microseconds: long against the cost of taking a task, and short enough to even out.
  constexpr int64_t task_work = 16384;
  const Size elements = max(1, task_work / work);
  const Size rows = shape[shape.size() - 2];
  const Size columns = shape.back();
  Sweep sweep;
  sweep.columns = writer.share(columns, divide_up(columns * row_grain, elements), column_grain);
  sweep.rows = writer.share(rows, divide_up(rows * columns, elements), row_grain);
  sweep.outer = writer.each_of({shape.begin(), shape.end() - 2});
  return sweep;
}

void sweep(Writer& writer, const Sizes& shape, const Axes& order, int lanes, Size work,
           const SweepBody& body) {
  const Sweep part = divide_sweep(writer, permuted(shape, order), work, lanes);
  writer.loop_over(part.rows, [&](Expr row) {
    for_lanes(writer, part.columns, lanes, true, [&](Expr column, const Lanes& active) {
      body(permuted(joined(part.outer, {row, column}), inverse(order)), active);
    });
  });
}

} // namespace sennit::cpu
