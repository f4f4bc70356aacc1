// Turns a kernel into a compute shader for Vulkan 1.3.
//
// Buffers become storage buffers at set 0, bound from 0 on in their order. The first scalar
// parameter is the x of the global invocation id. The other scalars are push constants, in their
// order, each aligned to its size. Loops and ifs stay structured, and free branches are predicated.
//
// Floats are as exact as the device makes them: Vulkan promises neither a fused multiply-add, nor
// a correctly rounded division, nor that NaNs survive.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::vulkan {

/// Throws an unsupported error that names any vector, f16, bf16 or boolean parameter.
std::vector<uint32_t> emit_spirv(const kernel::Function& function, uint32_t workgroup_size = 64);

} // namespace sennit::vulkan
