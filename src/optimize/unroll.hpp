// Removes the control flow whose course is known while planning, and gives the rest concrete bodies
// where their types are settled.
//
//   loop(3, x) body=f      becomes   f(2, f(1, f(0, x)))
//   if(true, x)            becomes   the first branch
//   call(y), once y is not open any more, becomes its body
//
// A loop stays if it is long, or if any control flow would be left in its rounds.
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> unroll(const graph::Graph& graph, graph::Folder& folder);

/// Unrolls loops of any length. Throws an unsupported error for what depends on the data.
graph::Graph unroll_all(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
