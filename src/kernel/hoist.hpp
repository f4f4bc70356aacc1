// Moves computations out of the loops in which they do not change:
//
//   for k: load(x, min(row, last) * 384 + k)   becomes   i = min(row, last) * 384; for k: load(x, i
//   + k)
//
// It is for compilers that do not do so by themselves, such as lavapipe's.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// What lies under a condition inside a loop stays there.
void hoist_invariants(Function& function);

} // namespace sennit::kernel
