// Questions about the tensors of ONNX Runtime's graphs.
#pragma once

#include "ort.hpp"

#include <sennit/tensor.hpp>

namespace sennit::provider {

using Nodes = std::vector<Ort::ConstNode>;
using Values = std::vector<Ort::ConstValueInfo>;

/// The code of `TensorProto.DataType`.
int64_t onnx_code(ONNXTensorElementDataType type);

/// Without the operands or results that are left out.
Values present(Values values);
/// Its inputs and what its subgraphs capture, each once.
Values values_read_by(const Ort::ConstNode& node);

/// Null unless it is known to be a tensor.
Ort::ConstTensorTypeAndShapeInfo tensor_info(const Ort::ConstValueInfo& value);
/// Absent unless it is a tensor that Sennit can take or give.
std::optional<ElementType> element_of(const Ort::ConstValueInfo& value);
/// The elements of an initializer.
Ort::ConstValue initial_value(const Ort::ConstValueInfo& value);

} // namespace sennit::provider
