// Turns scalar code with branches and loops into code that runs one invocation per lane.
//
// Blocks run in order under masks, and each phi becomes the cheapest blend that is found:
//
//   if (x < 0) y = a; else y = b;   becomes   y = select(x < 0, a, b)
#pragma once

#include "kernel/builder.hpp"
#include "vectorize/options.hpp"

namespace sennit::vectorize {

/// Emits `function` into `builder` for `lanes` invocations at once, and returns its results as
/// vectors. An argument is a vector, or a scalar or buffer that all lanes share; what depends
/// only on those stays scalar. Lanes that are off in `mask` touch no memory.
///
/// Accesses become consecutive by how arguments were computed, so pass `base + lane_index` as just
/// that. Lanes are invocations that run at the same time: the order of their accesses is open.
///
/// A buffer of the invocation's space holds element i of a lane at `i * lanes + lane`. That goes
/// for a parameter too, which may be given a buffer of any space, as may one of the workgroup's.
///
/// All regions come out with a single block. With one lane nothing else changes, which is what
/// SPIR-V's structured control flow needs. With more, the lanes are the subgroup of any subgroup
/// operation, and must have its size. A barrier stays one barrier for all lanes.
kernel::Exprs inline_vectorized(kernel::Builder& builder, const kernel::Function& function,
                                const kernel::Exprs& arguments, int lanes, kernel::Expr mask = {},
                                const Options& options = {});

} // namespace sennit::vectorize
