// Rearranging whole tensors, for the operators that run on the host between two stages.
#pragma once

#include "base/counted_vector.hpp"
#include "import/routine.hpp"

#include <sennit/reports.hpp>

namespace sennit::import::onnx::host {

using Positions = CountedVector<int64_t>;

Tensor list_of(const Positions& values);
/// It may share the tensor's elements.
Tensor moved_axis(const Tensor& tensor, size_t from, size_t to);
/// Positions of the first axis. It shares the tensor's elements.
Tensor sliced(const Tensor& tensor, int64_t start, int64_t count);
/// One position of the first axis, without that axis. It shares the tensor's elements.
Tensor picked(const Tensor& tensor, int64_t position);
/// The positions must lie within the axis.
Tensor taken(const Tensor& tensor, size_t axis, const Positions& positions);
/// Along a new axis. Without parts, only their declaration tells the type.
Tensor stack(const Tensors& parts, int64_t axis, const TensorInfo& declared);

} // namespace sennit::import::onnx::host
