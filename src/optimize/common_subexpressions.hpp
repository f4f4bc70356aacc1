// Computes once what a graph computes twice from the same values.
//
//   add(exp(x), exp(x))   becomes   e = exp(x); add(e, e)
//
// Copies of a view, or of a map that widens its operands, stay apart, although their readers may
// merge: each is free where it is read, and a shared dequantization would have to be stored.
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> eliminate_common_subexpressions(const graph::Graph& graph,
                                                            graph::Folder& folder);

} // namespace sennit::optimize
