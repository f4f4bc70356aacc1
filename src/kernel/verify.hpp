// Checks the invariants of the kernel IR, in one walk:
//
//  1. A region has blocks. Each ends in its only terminator, and just the last one yields.
//  2. Edges lead forwards, the two of a branch to different blocks, and one leads to every block
//     but the entry.
//  3. Phis come first in their block, with one operand for each predecessor.
//  4. Every value is defined once, and its definition dominates its uses. A phi uses an operand at
//     the end of that predecessor. What a region defines is not seen outside of it.
//  5. An instruction has the operands, results, immediates, blocks and regions that its operation
//     takes, in the types that `ir.hpp` states. That includes what its regions take and yield.
//  6. A buffer is a parameter of the function or is allocated in its first block, and is only ever
//     the first operand of an access.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// Throws an internal error that names the first broken invariant.
void verify(const Function& function);

} // namespace sennit::kernel
