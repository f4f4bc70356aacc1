// The back end for each device.
#pragma once

#include "backend/backend.hpp"
#include "runtime/vulkan/device.hpp"

namespace sennit::pipeline {

/// The one for `options.device`.
std::unique_ptr<backend::Backend> make_backend(const CompileOptions& options);

/// Without `cache`, it uses the disk cache.
std::unique_ptr<backend::Backend> make_vulkan_backend(const CompileOptions& options,
                                                      const vulkan::SharedDevice& device,
                                                      VkPipelineCache cache = VK_NULL_HANDLE);

} // namespace sennit::pipeline
