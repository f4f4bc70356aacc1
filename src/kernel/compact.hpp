// Brings a function into the form in which equal code compares equal.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// Removes the instructions and carried values that neither have an effect nor feed one or a
/// result, and numbers the values in the order of the text form. Parameters stay, used or not.
void compact(Function& function);

} // namespace sennit::kernel
