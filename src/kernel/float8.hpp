// Conversions of the 8-bit floats, spelled out in 32-bit operations so that every back end has
// them. `convert` uses these, and so no `Op::convert` ever meets such a type.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

/// Gives f32, exactly.
Expr widen_float8(Expr x);

/// From any other type, as `Scalar::converted`.
Expr narrow_to_float8(Expr x, ElementType element);

inline bool is_float8(ElementType element) {
  return element == ElementType::f8e4m3 || element == ElementType::f8e5m2;
}

} // namespace sennit::kernel
