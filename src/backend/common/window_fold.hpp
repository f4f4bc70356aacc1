// Pools and depthwise convolutions in the one form that their kernels take.
#pragma once

#include "backend/common/expressions.hpp"
#include "backend/common/port.hpp"
#include "backend/common/summation.hpp"

#include <functional>

namespace sennit::backend {

/// Each output is what `add` makes of the inputs in its window, one after the other.
struct WindowFold {
  /// [batch, channels, rows, columns], both.
  Port input;
  Port output;
  graph::Window window;
  /// What padding holds, and what the outputs start as.
  Scalar identity;
  /// A pool gets no weight.
  std::function<Expr(Expr so_far, Expr value, Expr weight)> add;
  Summation summation;
};

WindowFold pool_fold(const graph::Node& node, const memory::Step& step);

} // namespace sennit::backend
