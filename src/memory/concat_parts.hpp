// Finds the largest tensors that a concat is made of, so that placement can keep them whole.
//
// Neighbouring operands merge when they are all the parts of one split, in order, or all the
// operands of an earlier concat:
//
//   (u, v) = split(a); cat(u, v, w)    is made of   a, w
//   x = cat(a, b); cat(a, b, c)        is made of   x, c
#pragma once

#include "graph/graph.hpp"

namespace sennit::memory {

struct ConcatPart {
  graph::NodeId tensor = 0;
  /// Where it starts along the concat's axis.
  Size start = 0;
  /// The operands that it stands for.
  size_t first_operand = 0;
  size_t operand_count = 1;
};

/// By node; empty for all but concats. Without `merge`, each operand is a part.
std::vector<std::vector<ConcatPart>> find_concat_parts(const graph::Graph& graph, bool merge);

} // namespace sennit::memory
