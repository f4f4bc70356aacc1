// Math functions that take f64 as well as f32. In f64 the relative error is below 2e-15.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::import::onnx {

kernel::Expr exponential(kernel::Expr x);
kernel::Expr logarithm(kernel::Expr x);
/// exp(x) - 1, accurate for small x too.
kernel::Expr exp_less_one(kernel::Expr x);
kernel::Expr hyperbolic_tangent(kernel::Expr x);

} // namespace sennit::import::onnx
