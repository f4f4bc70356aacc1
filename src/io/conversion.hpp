// Bringing a tensor to another element type, as from NumPy's default to a model's.
#pragma once

#include <sennit/tensor.hpp>

namespace sennit::io {

/// Floats become other floats, and integers other integers or booleans.
bool is_convertible(ElementType from, ElementType to);

/// As `Scalar::converted`. The result is the same tensor if it has that type already.
Tensor converted(const Tensor& tensor, ElementType element);

/// Floats are rounded to the nearest. Throws an invalid-input error that names the first element
/// that would change by more: a finite float that overflows, or an integer out of range.
Tensor convert_checked(const Tensor& tensor, ElementType element);

} // namespace sennit::io
