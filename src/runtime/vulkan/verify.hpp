// Checks a program before a driver runs it, since drivers check nothing.
#pragma once

#include "runtime/vulkan/program.hpp"

namespace sennit::vulkan {

/// Throws an internal error unless every dispatch
///  - has the buffers and push constants that its shader declares;
///  - keeps to the target's limits on those, and on ranges and their offsets;
///  - binds nothing beyond the last word of a tensor, a constant or the arena;
///  - writes neither an input nor a constant.
void verify(const Program& program);

} // namespace sennit::vulkan
