// Inlines element functions, and on the way cancels a quantization against the dequantization that
// follows it, so that the value stays in f32:
//
//   f32(u8(round(x) + zero)) - zero   becomes   clamp(round(x), 0 - zero, 255 - zero)
//
// Nothing but the sign of a zero can change.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::optimize {

kernel::Expr inline_without_round_trips(kernel::Builder& builder, const kernel::Function& function,
                                        const kernel::Exprs& arguments);

} // namespace sennit::optimize
