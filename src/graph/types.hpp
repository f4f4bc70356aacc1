// The type of a node, which the builder infers and the verifier checks.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// Applies the primitive's type rule to operands in `graph`. From `node.type` it takes only what
/// the operands leave undecided: a source's type, and the shape of a map or a view.
OpenType result_type(const Graph& graph, const Node& node, size_t result = 0);

/// Sets `type` and `is_open` by that rule.
void infer_type(const Graph& graph, Node& node);

/// Refuses a negative extent, and more axes or elements than `limits` allows.
void require_within_limits(const SizedType& type);

} // namespace sennit::graph
