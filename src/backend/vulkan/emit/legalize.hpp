// Rewrites a kernel into operations that mean the same in SPIR-V as in the kernel IR.
//
// What SPIR-V leaves undefined is guarded: a division by zero, a long shift, a float beyond an
// integer's range, a NaN in a minimum. What it lacks is spelled out: bf16, booleans in buffers and
// lookup tables. What it lets a device approximate is refined. The builder folds the guards away
// where an operand is a constant.
#pragma once

#include "kernel/ir.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

struct Legalized {
  kernel::Function function;
  /// The contents of the buffer parameters that were added at the end, if any.
  std::vector<Tensor> tables;
};

/// Each region must have a single block, as the vectorizer leaves it.
Legalized legalize(const kernel::Function& function, const Target& target, bool emulates_denormals);

} // namespace sennit::vulkan
