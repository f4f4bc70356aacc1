// Where a shader gets the parameters of a kernel from, as `emit_spirv.hpp` describes.
#pragma once

#include "vulkan/generate/scalars.hpp"

namespace sennit::vulkan {

/// Declares the shader's interface and loads the scalars. Returns an id for each parameter: its
/// value, or for a buffer a variable whose only member is the array of elements.
Words declare_parameters(ModuleWriter& writer, const kernel::Function& function);

} // namespace sennit::vulkan
