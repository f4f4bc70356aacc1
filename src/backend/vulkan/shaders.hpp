// From a schedule to shaders and their dispatches.
#pragma once

#include "backend/backend.hpp"
#include "backend/vulkan/select/settings.hpp"
#include "graph/graph.hpp"
#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

struct Shaders {
  ProgramDescription program;
  std::vector<backend::StepSummary> steps;
  /// By launch, as `Kernel::product`.
  std::vector<std::optional<Digest>> products;
};

/// Throws a resource error that names any feature or limit that the target falls short of.
Shaders make_shaders(const graph::Graph& graph, const memory::Schedule& schedule,
                     const Settings& settings);

/// The choice for each part of each step.
std::string dump_choices(const graph::Graph& graph, const memory::Schedule& schedule,
                         const Settings& settings);

/// Each different kernel, in the kernel IR.
std::string dump_kernels(const graph::Graph& graph, const memory::Schedule& schedule,
                         const Settings& settings);

} // namespace sennit::vulkan
