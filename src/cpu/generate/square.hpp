// Reads a square of elements along one axis, and lays it down along the other.
#pragma once

#include "cpu/generate/lanes.hpp"

namespace sennit::cpu {

/// `column(i)` gives lane i of every row. The rows go to `index`, `index + row_stride` and so on.
inline void store_turned(Writer& writer, Expr buffer, Expr index, int64_t row_stride,
                         const std::function<Expr(int)>& column) {
  Exprs vectors;
  for (int lane = 0; lane < writer.lanes(); ++lane) {
    vectors.push_back(splat(column(lane), writer.lanes()));
  }
  vectors = transpose_lanes(std::move(vectors));
  for (int row = 0; row < writer.lanes(); ++row) {
    writer.store(buffer, index + row * row_stride, vectors[row]);
  }
}

} // namespace sennit::cpu
