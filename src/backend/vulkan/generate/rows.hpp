// Reductions, softmax and normalization along one axis.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

Kernel generate_rows(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::vulkan
