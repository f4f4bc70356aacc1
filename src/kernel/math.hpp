// Math functions on f32, written once as scalar kernel IR. They may branch, so vector code gets
// them through the vectorizer. Each bound is against the exact result, where that is a normal
// number, and a test holds the function to it. All take denormals, and `exp` and `pow` give them
// too; a denormal result of the others may become zero. A NaN gives a NaN, except where C says
// otherwise of `pow`.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

/// Within 2 ULP.
Expr exp(Expr x);
/// Likewise and a little faster, for kernels that flush denormals.
Expr flushing_exp(Expr x);
/// `exp_lift` * exp(x) for x <= 0, within 2 ULP, and zero where exp(x) rounds to that. It is the
/// fastest, and no result is denormal.
Expr lifted_exp(Expr x);
inline constexpr double exp_lift = 0x1p32;
/// Within 1 ULP.
Expr log(Expr x);
/// Within 3 ULP, and exact for integers.
Expr exp2(Expr x);
/// Within 3 ULP, and exact for powers of two.
Expr log2(Expr x);
/// Within 2 ULP, with the special cases of C. Where the exponent is the constant 2 or 3, be it
/// only after inlining, no more than the multiplications remain.
Expr pow(Expr base, Expr exponent);
/// Within 2 ULP.
Expr tanh(Expr x);
/// Within 4 ULP, never beyond 1 or -1, and exactly those far from zero.
Expr erf(Expr x);
/// 1 / (1 + exp(-x)), within 4 ULP.
Expr sigmoid(Expr x);

/// Within 2 ULP up to 2^20, and within 2^-21 of the exact result beyond, as is the next.
Expr sin(Expr x);
Expr cos(Expr x);
/// sin(x) / cos(x): within 4 ULP up to 2^20.
Expr tan(Expr x);
/// Within 3 ULP, as are the next three.
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
/// With the special cases of C.
Expr atan2(Expr y, Expr x);
/// Within 4 ULP, as are the rest.
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

} // namespace sennit::kernel
