// The plain evaluator: the meaning of every operator, in simple loops that sum in f64. It folds
// constants, and compiled code is checked against it.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// `operands` are the values of `node.all_operands()`.
Tensor evaluate(const Node& node, const std::vector<Tensor>& operands);

/// All results of a shader, by the kernel IR's interpreter.
std::vector<Tensor> evaluate(const Shader& shader, const std::vector<Tensor>& operands);

/// The values of the graph's outputs, which may share elements with inputs and constants. Throws
/// if the inputs fail one of its checks.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);

} // namespace sennit::graph
