// Finds the kernels in which a single task could outlast any time limit.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "graph/graph.hpp"

namespace sennit::cpu {

/// For the kernel that computes `node`.
Polling choose_polling(const graph::Graph& graph, const graph::Node& node, const Kernel& kernel);

} // namespace sennit::cpu
