// Validates a module that may be hostile, in bounded time and stack.
#pragma once

#include "spirv/binary.hpp"

namespace sennit::spirv {

/// As `validate`. It also holds the types to their limits, so that any of them can be walked by
/// recursion.
void validate_within_limits(const Words& words);

} // namespace sennit::spirv
