// Decodes ONNX's TensorProto: the weights of a model, and the `.pb` files of its test data.
#pragma once

#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

#include <functional>
#include <utility>

namespace sennit::io {

/// Gives the contents of the file that a tensor names as its external data.
using ExternalFiles = std::function<SharedBytes(const std::string& location)>;

struct OnnxTensor {
  std::string name;
  /// A code of `TensorProto.DataType`.
  std::int64_t data_type = 0;
  /// Absent if Sennit lacks the element type. The `fnuz` floats become f16, and `e8m0` f32.
  std::optional<Tensor> tensor;
  /// Of a type with less than 8 bits. Its tensor is then a list of bytes.
  std::optional<Shape> packed_shape;
};

/// Absent for the codes of `TensorProto.DataType` that a model may not use.
std::optional<ElementType> onnx_element_type(std::int64_t data_type);
/// Likewise, but with the 8-bit floats, which constants may have.
std::optional<ElementType> onnx_stored_element(std::int64_t data_type);
/// "float", "string", "int4" and so on.
std::string onnx_type_name(std::int64_t data_type);

/// Large raw data is borrowed where it lies, which may be at any address: read it by `memcpy`.
OnnxTensor parse_onnx_weights(const SharedBytes& message, const ExternalFiles& external_files);

/// The elements are aligned for their type. They may be borrowed from `bytes`, which `owner` keeps.
Tensor parse_onnx_tensor(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);

/// The key and value of a StringStringEntryProto.
std::pair<std::string, std::string> parse_onnx_entry(std::span<const std::byte> message);

} // namespace sennit::io
