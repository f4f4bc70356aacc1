// Orders dispatches so that they need as few barriers as their dependencies allow.
#pragma once

#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

/// Indices of dispatches that may run at the same time.
using Wave = std::vector<size_t>;

/// Puts each dispatch into the wave after the last one that it depends on. For two branches
/// a -> b and c -> d, that gives {a, c}, {b, d}: one barrier rather than three.
std::vector<Wave> arrange_in_waves(const std::vector<Dispatch>& dispatches);

} // namespace sennit::vulkan
