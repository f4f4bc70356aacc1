// Maps and copies.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

/// Without a function, it copies the step's operand.
Kernel generate_map(Writer& writer, const kernel::SharedFunction& function,
                    const memory::Step& step);

} // namespace sennit::vulkan
