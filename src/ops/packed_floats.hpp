// The texel format B10G11R11_UFLOAT_PACK32: three floats without a sign, in one word.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::ops {

/// Red, green and blue as f32, from an i32.
kernel::Exprs unpack_floats(kernel::Expr word);
/// Rounds towards zero, and negative numbers to zero. Infinities and NaNs stay.
kernel::Expr pack_floats(const kernel::Exprs& colour);

} // namespace sennit::ops
