// Keeps the upper halves of 32-bit products cheap on x86, which multiplies only the even lanes.
#pragma once

namespace llvm {
class Module;
}

namespace sennit::cpu {

/// Spells `trunc(sext(a) * sext(b) >> 32)` as a product of the even lanes and one of the odd.
/// LLVM finds this form by itself only while both extensions are in the block of the product, and
/// it moves that of a loop-invariant factor out.
void split_upper_products(llvm::Module& module);

} // namespace sennit::cpu
