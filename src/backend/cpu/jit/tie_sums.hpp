// Keeps the sums of paired and of integer products in their registers, on x86.
#pragma once

#include <llvm/IR/Function.h>

namespace sennit::cpu {

/// A multiply-add overwrites one of its operands, and LLVM prefers a factor that dies there. A
/// tile's sums then wander through the registers, and have to be moved back or spilled in each
/// round. So where a loop adds a product of two sums, the factors get an empty use after it.
/// With AVX2's integer products, LLVM puts off the additions until the products have taken a sum's
/// register. There each sum gets such a use.
void tie_sums(llvm::Function& function, unsigned vector_bits);

} // namespace sennit::cpu
