// Resizes and gathers: operators whose coordinates come from tensors.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

Kernel generate_resize(Writer& writer, const graph::Node& node, const memory::Step& step);
Kernel generate_gather(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::vulkan
