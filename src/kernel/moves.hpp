// Recognizes a copy from its code.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::kernel {

/// Whether all that the kernel stores are elements that it loaded, unchanged, or constants, from
/// and to places that depend on nothing that it loaded. A lookup by a table is thus not a copy.
bool only_moves_elements(const Function& kernel);

} // namespace sennit::kernel
