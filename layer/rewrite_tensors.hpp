// Rewrites a shader's tensors as memory that any Vulkan 1.3 driver can reach.
//
// A tensor type becomes the structure `TensorRecord`, and its variables become storage buffers, so
// loads, arrays and function parameters stay as they are. An access becomes index arithmetic on
// the record, and for each element a call that goes through the tensor's address:
//
//   %x = OpTensorReadARM %float %t %at   →   x = inside(t, at) ? t.address[dot(at, t.strides)] : 0
//
// Out of bounds, a read gives the instruction's own value for that or zero, and a write is dropped.
#pragma once

#include "spirv/constants.hpp"

namespace sennit::layer {

/// Ranks and the lengths of accesses may depend on `specialization`.
spirv::Words rewrite_tensors(const spirv::Words& words,
                             const spirv::Specialization& specialization);

} // namespace sennit::layer
