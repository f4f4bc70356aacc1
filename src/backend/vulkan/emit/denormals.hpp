// Gradual underflow of f32 in software, for devices that flush denormals and cannot be told not to.
//
// Tiny operands are scaled into the normal range by way of their bits, and results scaled back.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::vulkan {

/// The device's own operation.
using NativeOperation = std::function<kernel::Expr(kernel::Op, const kernel::Exprs&)>;

/// For arithmetic and comparisons on f32. None if flushing does not change the operation.
kernel::Expr with_gradual_underflow(kernel::Op op, const kernel::Exprs& operands,
                                    const NativeOperation& native);

} // namespace sennit::vulkan
