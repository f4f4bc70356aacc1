// The evaluator's sums of products, which take nearly all its time.
#pragma once

#include "base/counted_vector.hpp"
#include "graph/graph.hpp"

namespace sennit::graph {

/// `shape` is the result's.
Tensor convolve(const Convolution& convolution, const Tensor& input, const Tensor& weights,
                const Shape& shape);
Tensor multiply_matrices(const MatrixProduct& product, const Tensor& a, const Tensor& b);

/// An element of an f32 tensor, which may lie at any address, as weights do in their file.
float float_at(const Tensor& tensor, int64_t index);
/// The elements of a tensor of any type.
CountedVector<double> to_doubles(const Tensor& tensor);

} // namespace sennit::graph
