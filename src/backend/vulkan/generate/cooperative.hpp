// Convolutions and matrix products on cooperative matrices.
#pragma once

#include "backend/vulkan/generate/writer.hpp"
#include "backend/vulkan/select/tiled.hpp"

namespace sennit::vulkan {

void emit_cooperative(Writer& writer, const Problem& problem, const CooperativeChoice& choice);

} // namespace sennit::vulkan
