// Multiplies a small constant matrix with a list of vectors, in few operations.
#pragma once

#include "backend/cpu/select/transform.hpp"
#include "kernel/builder.hpp"

namespace sennit::cpu {

/// Zeros cost nothing and ones no multiplication. Neighbouring rows that differ only in signs
/// share their even and odd parts, and such columns share the sum and difference of their values.
kernel::Exprs multiply_constant(Matrix matrix, kernel::Exprs values);

} // namespace sennit::cpu
