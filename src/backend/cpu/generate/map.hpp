// The kernel of a map, and of a copy.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

/// Without a function, it copies its one operand.
Kernel generate_map(Writer& writer, const kernel::Function* function, const memory::Step& step);

} // namespace sennit::cpu
