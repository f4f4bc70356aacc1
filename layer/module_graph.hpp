// Reads a pipeline whose graph is in a shader module.
#pragma once

#include "graph.hpp"

namespace sennit::layer {

GraphSource read_module_graph(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                              const VkDataGraphPipelineShaderModuleCreateInfoARM& code);

} // namespace sennit::layer
