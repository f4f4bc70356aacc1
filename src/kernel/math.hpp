// Math functions on f32, written once as scalar kernel IR. They may branch, so vector code gets
// them through the vectorizer. Each bound is against the exact result, where that is a normal
// number, and a test holds the function to it.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

Expr exp(Expr x);
Expr log(Expr x);
Expr pow(Expr base, Expr exponent);
Expr tanh(Expr x);
Expr erf(Expr x);
/// 1 / (1 + exp(-x))
Expr sigmoid(Expr x);

} // namespace sennit::kernel
