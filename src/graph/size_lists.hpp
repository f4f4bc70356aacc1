// Shape arithmetic on open sizes, which the builder folds as it does that on constants:
//
//   multiply(slice(size_list(batch, length)), 64)   becomes   size_list(64 * length)
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// The elements of a size list, or of a short constant of booleans, of integers other than u64, or
/// of whole numbers in f32.
std::optional<Sizes> integers_of(const Node& node);

/// The elements of `node`, if `integers_of` knows its operands and it only rearranges them, reduces
/// them, or does integer arithmetic. Comparisons become guards.
std::optional<Sizes> fold_integers(const Graph& graph, const Node& node);

} // namespace sennit::graph
