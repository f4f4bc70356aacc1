// The meaning of the control nodes.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// All its results.
std::vector<Tensor> evaluate_control(const Node& node, const std::vector<Tensor>& operands);

} // namespace sennit::graph
