// Finds the steps that differ only in their buffers, as those of a network's repeated layers do.
// Writing kernels takes most of the time for a new plan, and twins need theirs written once.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "graph/graph.hpp"
#include "memory/schedule.hpp"

#include <cstddef>
#include <optional>
#include <vector>

namespace sennit::cpu {

/// For each step, the first that a generator could not tell from it but by the elements of its
/// constants. That may be the step itself.
std::vector<size_t> find_twins(const graph::Graph& graph, const plan::Schedule& schedule);

/// The kernel that was written for `step`, on the buffers and weights of `twin`. Nothing if one of
/// its packings cannot be made from other weights.
std::optional<Kernel> for_twin(Kernel kernel, const plan::Step& step, const plan::Step& twin,
                               const std::vector<plan::Root>& roots);

} // namespace sennit::cpu
