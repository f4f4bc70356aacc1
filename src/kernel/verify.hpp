// Checks the invariants of the kernel IR.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// Throws an internal error that names the first broken invariant.
void verify(const Function& function);

} // namespace sennit::kernel
