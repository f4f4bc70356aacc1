// Puts a graph's nodes in an order in which they can run.
#pragma once

#include "import/onnx/model.hpp"

namespace sennit::import::onnx {

/// Sorts the subgraphs too. Nodes that are in order already keep it. Throws an invalid-input error
/// for a cycle, and for a tensor that is defined twice or never.
void sort_nodes(Graph& graph);

} // namespace sennit::import::onnx
