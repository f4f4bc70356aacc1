// The operators whose results have as many elements as the data says.
#pragma once

#include "runtime/host/tensors.hpp"

namespace sennit::runtime {

/// The row-major positions of the true elements.
Positions find_true(const Tensor& booleans);
/// Their coordinates, as [rank, count].
Tensor non_zero(const Tensor& booleans);

/// The different items along `axis`, where each occurs first, which of them each item is, and how
/// often each occurs. NaNs are equal to each other and above all numbers.
Tensors unique(const Tensor& tensor, size_t axis, bool sorts);

} // namespace sennit::runtime
