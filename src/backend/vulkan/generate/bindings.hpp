// Lays the buffers of a kernel into as few bindings as the device needs.
#pragma once

#include "backend/vulkan/emit/layout.hpp"
#include "backend/vulkan/generate/kernel.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

struct Bindings {
  ShaderLayout layout;
  /// A constant's index is into `constants`.
  std::vector<Range<Size>> ranges;
  std::vector<DeviceConstant> constants;
  /// The push constants after the first.
  Sizes arguments;
};

/// The bytes of the binding that would hold just this range.
Size bound_bytes(const Range<Size>& range, const Target& target);

/// Each of the kernel's buffers must fit into a binding. Throws a resource error if they need too
/// many.
Bindings bind_buffers(const Kernel& kernel, const Target& target);

} // namespace sennit::vulkan
