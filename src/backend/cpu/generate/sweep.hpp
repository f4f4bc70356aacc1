// The loop nest of kernels that make each result on its own: tasks, then rows, then lanes.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

/// One task's part of an iteration space of at least two axes.
struct Sweep {
  /// A coordinate on all but the last two axes.
  Exprs outer;
  Range rows;
  Range columns;
};

/// Divides `shape` into tasks that are worth starting, given the work for one of its elements in
/// units of a plain copy. Columns and rows go in multiples of their grains.
Sweep divide_sweep(Writer& writer, const Sizes& shape, Size work, int column_grain,
                   int row_grain = 1);

using SweepBody = std::function<void(const Exprs& at, const Lanes& lanes)>;

/// Visits all of `shape`, `lanes` elements at a time along the last axis of `order`.
void sweep(Writer& writer, const Sizes& shape, const Axes& order, int lanes, Size work,
           const SweepBody& body);

} // namespace sennit::cpu
