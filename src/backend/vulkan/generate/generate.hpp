// Picks the generator for a step.
#pragma once

#include "backend/vulkan/generate/kernel.hpp"
#include "backend/vulkan/select/settings.hpp"
#include "backend/vulkan/select/split.hpp"

namespace sennit::vulkan {

Kernel generate(const Part& part, const std::vector<memory::Root>& roots, const Settings& settings);

} // namespace sennit::vulkan
