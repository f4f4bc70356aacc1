// A graph's shader as a kernel.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

Kernel generate_shader(Writer& writer, const graph::Shader& shader, const memory::Step& step);

} // namespace sennit::vulkan
