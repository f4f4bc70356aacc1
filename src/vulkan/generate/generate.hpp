// Picks the generator for a step.
#pragma once

#include "vulkan/generate/kernel.hpp"
#include "vulkan/select/settings.hpp"
#include "vulkan/select/split.hpp"

namespace sennit::vulkan {

Kernel generate(const Part& part, const std::vector<plan::Root>& roots, const Settings& settings);

} // namespace sennit::vulkan
