// Convolutions and matrix products whose operands pass through shared memory.
#pragma once

#include "backend/vulkan/generate/writer.hpp"
#include "backend/vulkan/select/tiled.hpp"

namespace sennit::vulkan {

void emit_tiled(Writer& writer, const Problem& problem, const TiledChoice& choice);

} // namespace sennit::vulkan
