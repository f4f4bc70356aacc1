// Keeps masks as wide as their data from one block to the next.
//
// A target without mask registers holds a mask as a vector of all ones or all zeros in each lane.
// LLVM knows that within a block, but passes it between blocks in the narrowest vector that has
// enough lanes, at the cost of a pack on one side, and an unpack and shifts on the other. It
// does the same around each and, or and select of masks that are wider than a register.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace sennit::cpu {

/// Must come after all passes that simplify instructions, which would undo it.
void widen_masks(llvm::Function& function, unsigned register_bits);

} // namespace sennit::cpu
