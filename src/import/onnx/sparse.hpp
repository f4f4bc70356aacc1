// Sparse tensors, which the graph holds as dense ones.
#pragma once

#include <sennit/tensor.hpp>

namespace sennit::import::onnx {

/// Zeros, but for `values` [count] at `indices`: row-major positions [count], or coordinates
/// [count, rank].
Tensor densify(const Tensor& values, const Tensor& indices, const Shape& shape);

} // namespace sennit::import::onnx
