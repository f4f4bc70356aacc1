// Constants whose elements lie in a model's file.
#pragma once

#include "graph/graph.hpp"
#include "io/onnx_tensor.hpp"

namespace sennit::import {

/// Small constants are identified by their elements, so that equal ones share what is folded from
/// them. Weights are not even read.
graph::Constant identified(const Tensor& tensor);

/// `data` holds the elements in row-major order, and may go on with padding. Weights stay there.
graph::Constant stored_constant(const TensorType& type, const io::SharedBytes& data);

} // namespace sennit::import
