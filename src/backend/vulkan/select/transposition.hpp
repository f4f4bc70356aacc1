// Chooses whether a map goes through tiles in shared memory.
#pragma once

#include "backend/vulkan/select/settings.hpp"

namespace sennit::vulkan {

/// The axis that the source lies along, if the destination lies along its last one instead, and
/// both are long enough to fill most of a tile.
std::optional<size_t> choose_transposition(const memory::Storage& source,
                                           const memory::Storage& destination,
                                           const Target& target);

} // namespace sennit::vulkan
