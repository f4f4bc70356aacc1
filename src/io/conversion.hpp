// Bringing a tensor from the type that it was saved in, often NumPy's default, to a model's.
#pragma once

#include <sennit/tensor.hpp>

namespace sennit::io {

/// Floats become other floats, and integers other integers or booleans.
bool is_convertible(ElementType from, ElementType to);

/// Floats are rounded to the nearest. Throws an invalid-input error that names the first element
/// that would change by more: a finite float that overflows, or an integer out of range.
Tensor convert_checked(const Tensor& tensor, ElementType element);

} // namespace sennit::io
