// The one node that is no function of a graph's inputs: 64 bits that differ from run to run.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// A u64 scalar, from which random numbers can be computed. No two such nodes are equal, and none
/// is folded. To the evaluator it is a shader that writes zero.
NodeId entropy(Builder& builder);
bool is_entropy(const Node& node);

/// Turns each such node into a further input, for whoever runs the graph to fill, and returns how
/// many there were. This must come before any pass.
size_t expose_entropy(Graph& graph);

/// Makes each an ordinary shader, so that compiled code gives what the evaluator does.
void freeze_entropy(Graph& graph);

} // namespace sennit::graph
