// The Vulkan back end.
#pragma once

#include "backend/backend.hpp"
#include "base/object_store.hpp"
#include "runtime/vulkan/device.hpp"

namespace sennit::vulkan {

/// Pipelines go through `cache`, or without one through `store`, which may be null too.
std::unique_ptr<backend::Backend> make_backend(const CompileOptions& options,
                                               const backend::Switches& switches,
                                               const SharedDevice& device, VkPipelineCache cache,
                                               std::unique_ptr<ObjectStore> store);

} // namespace sennit::vulkan
