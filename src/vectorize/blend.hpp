// Turns a phi into selects by the masks of its edges.
//
// Only lanes that passed the immediate dominator of the phi's block can use its value, so the
// masks start there. However deeply it is nested, a two-way join is thus one select on the
// condition of its own branch.
#pragma once

#include "vectorize/masks.hpp"

namespace sennit::vectorize {

/// The value of `phi`, which stands in `block`. `incoming` is what its operands have become.
kernel::Expr blend(Masks& masks, kernel::BlockId block, const kernel::Instruction& phi,
                   const kernel::Exprs& incoming);

} // namespace sennit::vectorize
