// The type rule of every operator, which the builder infers with and the verifier checks with.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// The type that `node` gives when its operands are nodes of `graph`. From `node.type` it takes
/// only what the operands leave open: an input's type, and the shape of a map, reshape, slice or
/// broadcast. Throws an invalid-input error for operands that do not fit, and an unsupported one
/// for element types that the operator lacks.
TensorType infer_type(const Graph& graph, const Node& node);

/// Whether repeating the axes of extent 1 can turn one shape into the other.
bool repeats_to(const Shape& from, const Shape& to);

/// Throws an invalid-input error unless `type` has that axis.
void require_axis(const TensorType& type, size_t axis);

inline bool is_empty(const TensorType& type) {
  return element_count(type.shape) == 0;
}

/// Refuses a negative extent, and more axes or elements than `limits` allows.
void require_within_limits(const TensorType& type);

} // namespace sennit::graph
