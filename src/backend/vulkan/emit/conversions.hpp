// The kernel IR's conversions, in terms of those that SPIR-V defines.
#pragma once

#include "kernel/builder.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

/// What remains converts only between integers, between f16 and f32, between f32 and f64, from an
/// integer to either of those, or back from a value that fits.
kernel::Expr legal_convert(kernel::Expr value, ElementType element, const Target& target);

} // namespace sennit::vulkan
