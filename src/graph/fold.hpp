// Constant folding of one node.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// The value of `node`, whose operands are all constants of `graph`. A view shares its operand's
/// storage where it can, and a map computes repeated elements once. New storage is identified by
/// the recipe that made it, under which `cache`, if given, keeps it when it is costly.
Constant fold(const Graph& graph, const Node& node, FoldCache* cache);

} // namespace sennit::graph
