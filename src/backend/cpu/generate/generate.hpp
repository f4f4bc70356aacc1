// Selects an algorithm for one step of a schedule, and writes its kernel.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "backend/cpu/select/settings.hpp"
#include "graph/graph.hpp"
#include "memory/schedule.hpp"

#include <functional>

namespace sennit::cpu {

/// `is_packed` tells whether the weights with a `Packing::key` exist already.
/// Steps that differ only in the values of their constants get the same kernel, unless it has a
/// packing without `repeat`.
Kernel generate(const graph::Node& node, const plan::Step& step,
                const std::vector<plan::Root>& roots, const Settings& settings,
                const std::function<bool(const Digest&)>& is_packed);

} // namespace sennit::cpu
