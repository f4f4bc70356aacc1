// Turns scalar code with branches into straight-line code that runs one invocation per lane.
//
// Blocks run in order under masks, and each phi becomes a blend by the masks of its edges:
//
//   if (x < 0) y = a; else y = b;   becomes   y = select(x < 0, a, b)
#pragma once

#include "kernel/builder.hpp"

namespace sennit::vectorize {

/// Emits `function` into `builder` for `lanes` invocations at once, and returns its results as
/// vectors. An argument is a vector, or a scalar or buffer that all lanes share; what depends
/// only on those stays scalar. Lanes that are off in `mask` touch no memory. With one lane this
/// is plain predication, which is what SPIR-V's structured control flow needs.
kernel::Exprs inline_vectorized(kernel::Builder& builder, const kernel::Function& function,
                                const kernel::Exprs& arguments, int lanes, kernel::Expr mask = {});

} // namespace sennit::vectorize
