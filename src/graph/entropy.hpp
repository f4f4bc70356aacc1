// The one node that is no function of a graph's inputs: 64 bits that differ from run to run.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// Where the bits come from.
struct RandomStream {
  /// Nodes of one identity, in any graph of a model, take turns at one sequence.
  uint64_t identity = 0;
  /// Decides that sequence.
  std::optional<uint32_t> seed;

  auto operator<=>(const RandomStream&) const = default;
};

/// A u64 scalar, from which random numbers can be computed. No two such nodes are equal, and none
/// is folded. To the evaluator it is a shader that writes zero.
NodeId entropy(Builder& builder, const RandomStream& stream);
bool is_entropy(const Node& node);

/// Turns each such node into a further input, for whoever runs the graph to fill, and returns their
/// streams. This must come before any pass.
std::vector<RandomStream> expose_entropy(Graph& graph);

/// Makes each an ordinary shader, so that compiled code gives what the evaluator does.
void freeze_entropy(Graph& graph);

} // namespace sennit::graph
