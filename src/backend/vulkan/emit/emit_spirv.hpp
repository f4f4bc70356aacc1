// Turns a kernel into a compute shader for Vulkan 1.3.
//
// A GPU's registers are scalars, so a vector becomes its lanes, and is joined only for a wide
// access or a packed instruction. Indices and loop counters take 32 bits. A vector multiply-add
// that starts from f16 and is rounded to f16 at once is done in that type.
#pragma once

#include "backend/vulkan/emit/layout.hpp"
#include "kernel/ir.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

/// Takes what `legalize` made. Throws a resource error that names any feature or limit that the
/// target falls short of.
std::vector<uint32_t> emit_spirv(const kernel::Function& function, const ShaderLayout& layout,
                                 const Target& target);

} // namespace sennit::vulkan
