// Shader modules with tensors or graphs.
#pragma once

#include "device.hpp"

#include <sennit/load_options.hpp>

namespace sennit::layer {

/// The driver gets one with tensors after its rewriting, and never sees one with a graph.
struct ShaderModule {
  std::vector<uint32_t> words;
  bool has_graph = false;
};

/// The module of a handle, or without one that in the chain. Null if it has no tensors.
std::shared_ptr<const ShaderModule> find_module(const Device& device, VkShaderModule handle,
                                                const void* chain);

/// `info` may be null. As Vulkan demands, ids that the module lacks are left out.
std::map<uint32_t, Number> read_specialization(const ShaderModule& module,
                                               const VkSpecializationInfo* info);

} // namespace sennit::layer
