// Holds a shader to the limits and features of its device.
#pragma once

#include "backend/vulkan/emit/facts.hpp"
#include "backend/vulkan/emit/module_writer.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

// These throw a resource error that names what is lacking, as Vulkan calls it.
void require_limits(const Facts& facts, int64_t group_size, const Target& target);
void require_features(const std::set<spv::Capability>& capabilities, const Target& target);

} // namespace sennit::vulkan
