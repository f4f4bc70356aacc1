// Pools and depthwise convolutions: windows over one channel each.
#pragma once

#include "backend/vulkan/generate/writer.hpp"
#include "backend/vulkan/select/arithmetic.hpp"

namespace sennit::vulkan {

void emit_pool(Writer& writer, const graph::Node& node, const memory::Step& step);
void emit_depthwise(Writer& writer, const Problem& problem, const Arithmetic& arithmetic);

} // namespace sennit::vulkan
