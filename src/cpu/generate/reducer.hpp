// The code of the graph's reducers.
#pragma once

#include "graph/graph.hpp"
#include "kernel/builder.hpp"

namespace sennit::cpu {

inline kernel::Expr combine(graph::Reducer reducer, kernel::Expr so_far, kernel::Expr next) {
  if (reducer == graph::Reducer::sum) {
    return so_far + next;
  }
  if (reducer == graph::Reducer::product) {
    return so_far * next;
  }
  // The instruction passes on a NaN in its second operand only.
  const kernel::Expr extreme =
      reducer == graph::Reducer::maximum ? maximum(so_far, next) : minimum(so_far, next);
  return is_float(next.type().element) ? select(equal(so_far, so_far), extreme, so_far) : extreme;
}

} // namespace sennit::cpu
