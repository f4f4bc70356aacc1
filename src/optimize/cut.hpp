// Divides a graph into stages: calls of concrete bodies without control flow, which the back ends
// compile. Only inputs, constants and control nodes are left around them, so a value that passes
// from an input to an output is in no stage, and is not copied.
//
//   neg(loop(n, exp(x)))   becomes   call(loop(n, call(x) body=exp)) body=neg
//
// Each node goes into the first stage that has its operands.
#pragma once

#include "graph/graph.hpp"

namespace sennit::optimize {

/// The first stage has no cause, and each other has that of a control node which it waits for.
graph::Graph cut_into_stages(const graph::Graph& graph);

} // namespace sennit::optimize
