#include "values.hpp"

#include "base/lists.hpp"
#include "io/onnx_tensor.hpp"

#include <set>

namespace sennit::provider {

int64_t onnx_code(ONNXTensorElementDataType type) {
  // ONNX Runtime skips float8e8m0, which follows float4e2m1. Later types count as undefined.
  return type <= ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1 ? type
         : type <= ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2     ? type + 1
                                                          : 0;
}

Values present(Values values) {
  std::erase_if(values, [](const Ort::ConstValueInfo& value) { return value == nullptr; });
  return values;
}

Values values_read_by(const Ort::ConstNode& node) {
  Values values = present(joined(node.GetInputs(), node.GetImplicitInputs()));
  std::set<std::string> seen;
  std::erase_if(values, [&](const Ort::ConstValueInfo& value) {
    return !seen.insert(value.GetName()).second;
  });
  return values;
}

Ort::ConstTensorTypeAndShapeInfo tensor_info(const Ort::ConstValueInfo& value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  return type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR
             ? type.GetTensorTypeAndShapeInfo()
             : Ort::ConstTensorTypeAndShapeInfo(nullptr);
}

std::optional<ElementType> element_of(const Ort::ConstValueInfo& value) {
  const Ort::ConstTensorTypeAndShapeInfo info = tensor_info(value);
  return info != nullptr ? io::onnx_element_type(onnx_code(info.GetElementType())) : std::nullopt;
}

Ort::ConstValue initial_value(const Ort::ConstValueInfo& value) {
  Ort::ConstValue elements(nullptr);
  check(value.GetInitializer(elements));
  return elements;
}

} // namespace sennit::provider
