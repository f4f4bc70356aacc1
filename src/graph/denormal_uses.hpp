// Finds the nodes that must keep denormal floats.
//
// Mostly it does not matter whether 1e-40 becomes zero. It does where a later map magnifies the
// difference, as a logarithm, a divisor or a comparison with zero does:
//
//   log(add(relu(convolution(x, w)), 1e-40))   needs them in the add and in the log
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// By node, for maps and softmaxes. Such a map cannot run inside a product's kernel.
std::vector<bool> find_denormal_uses(const Graph& graph);

/// Whether flushing visibly changes what the node's own element code gives. In fused code,
/// denormals may arise and be magnified without ever being an operand.
bool is_changed_by_flushing(const Graph& graph, const Node& node);

} // namespace sennit::graph
