// Attention in one kernel, which never stores its scores.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

Kernel generate_attention(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::vulkan
