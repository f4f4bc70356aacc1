// Takes the states that a loop passes on unchanged out of its rounds. Keras hands every weight
// through its loops in this way. One that is constant moves into the body, where it is packed once.
//
//   y, v = loop(n, x, w) body=(i, a, b -> a x b, b)   becomes   y = loop(n, x) body=(i, a -> a x w)
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

std::optional<graph::Graph> hoist_loop_invariants(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
