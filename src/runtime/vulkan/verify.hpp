// Checks a program before a driver sees it, since drivers check nothing.
#pragma once

#include "runtime/vulkan/dispatches.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

/// The bytes of each input and output.
struct TensorSizes {
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

/// Throws an internal error unless every dispatch
///  - has the buffers and push constants that its shader declares;
///  - keeps to the target's limits on those, on workgroup counts, and on ranges and their offsets;
///  - binds nothing beyond the last word of a tensor, a constant or the arena;
///  - writes neither an input nor a constant.
void verify(const ProgramDescription& program, const Target& target, const TensorSizes& sizes);

} // namespace sennit::vulkan
