// The rules for a single instruction: how many parts it has, and of which types.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// Throws an internal error unless the instruction fits its operation. Its values must have types,
/// and its regions must end in yields.
void check_types(const Function& function, const Instruction& instruction);

} // namespace sennit::kernel
