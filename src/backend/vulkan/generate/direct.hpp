// Convolutions and matrix products whose operands go straight from buffers into registers.
#pragma once

#include "backend/vulkan/generate/writer.hpp"
#include "backend/vulkan/select/direct.hpp"

namespace sennit::vulkan {

void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice);

} // namespace sennit::vulkan
