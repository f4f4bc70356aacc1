// The Vulkan back end's compiler: from a schedule to shaders and their dispatches.
#pragma once

#include "backend/step_summary.hpp"
#include "backend/vulkan/select/settings.hpp"
#include "graph/graph.hpp"
#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

struct Compilation {
  plan::VulkanProgram program;
  std::vector<plan::StepSummary> steps;
};

/// Throws a resource error that names any feature or limit that the target falls short of.
Compilation compile(const graph::Graph& graph, const plan::Schedule& schedule,
                    const Settings& settings);

/// Each different kernel, in the kernel IR.
std::string dump_kernels(const graph::Graph& graph, const plan::Schedule& schedule,
                         const Settings& settings);

} // namespace sennit::vulkan
