// Float operations that Vulkan lets a device approximate, rebuilt from those that it must round
// correctly: addition, subtraction and multiplication.
//
// A driver may split a multiply-add in two, divide by multiplying with a reciprocal, and take a
// square root from its inverse. Then 49 / 49 is just under 1, and sin(10000) is off by 1e-3.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::vulkan {

/// a * b + c with all digits of the product. Where the sum cancels, it equals a fused multiply-add.
kernel::Expr emulate_exact_multiply_add(kernel::Expr a, kernel::Expr b, kernel::Expr c);

// The device's result after one Newton step. That is exact if a float holds the true result, and
// otherwise correctly rounded unless the true result is within 1e-6 ULP of a tie.
kernel::Expr refined_quotient(kernel::Expr dividend, kernel::Expr divisor);
kernel::Expr refined_square_root(kernel::Expr radicand);

} // namespace sennit::vulkan
