// Keeps the loads of an unrolled register tile in the order of its steps, on x86.
#pragma once

#include <llvm/IR/Function.h>

namespace sennit::cpu {

/// LLVM clusters loads from neighbouring addresses. It would so load a later step's weights with
/// the first step's, and spill sums to make room for them. In a block with more multiply-adds than
/// registers, the loads of their vector factors become volatile, which nothing reorders.
void order_loads(llvm::Function& function, int registers);

} // namespace sennit::cpu
