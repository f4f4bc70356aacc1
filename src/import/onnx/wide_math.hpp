// Math functions that take f64 as well as f32. In f64 the relative error is below 2e-15.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::import::onnx {

kernel::Expr exponential(kernel::Expr x);
kernel::Expr logarithm(kernel::Expr x);
/// exp(x) - 1, accurate for small x too.
kernel::Expr exp_less_one(kernel::Expr x);
kernel::Expr hyperbolic_tangent(kernel::Expr x);
kernel::Expr sine(kernel::Expr x);
kernel::Expr cosine(kernel::Expr x);
/// 1 / (1 + exp(-x))
kernel::Expr logistic(kernel::Expr x);
/// In f64 the relative error is below 1e-14.
kernel::Expr error_function(kernel::Expr x);
/// With the special cases of C. In f64 the relative error grows with the logarithm of the result,
/// up to 1e-12, and a whole power is exact if the type can hold it.
kernel::Expr raised(kernel::Expr base, kernel::Expr exponent);

/// log(1 + x), accurate for small x too.
kernel::Expr log_of_one_plus(kernel::Expr x);

} // namespace sennit::import::onnx
