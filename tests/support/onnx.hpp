// Just enough protobuf to write ONNX models. The numbers are those of onnx.proto.
#pragma once

#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

namespace sennit::test::onnx {

inline std::string varint(uint64_t value) {
  return value < 128 ? std::string(1, static_cast<char>(value))
                     : static_cast<char>(value | 128) + varint(value >> 7);
}

inline std::string field(int number, int64_t value) {
  return varint(number << 3) + varint(value);
}

inline std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string bytes_of(const Tensor& tensor) {
  return std::string(io::as_text({tensor.data(), tensor.bytes()}));
}

inline std::string raw_tensor(const std::string& name, const Tensor& tensor) {
  std::string message = field(2, 1) + field(8, name);
  for (const int64_t extent : tensor.shape()) {
    message += field(1, extent);
  }
  return message + field(9, bytes_of(tensor));
}

inline std::string node(const std::string& op, const std::vector<std::string>& inputs,
                        const std::string& output, const std::string& rest = "") {
  std::string message = field(4, op) + field(2, output) + rest;
  for (const std::string& input : inputs) {
    message += field(1, input);
  }
  return field(1, message);
}

inline std::string attribute(const std::string& name, int type, const std::string& value) {
  return field(5, field(1, name) + field(20, type) + value);
}

/// An f32 input or output. `shape` is a message of dimensions, or empty for any rank.
inline std::string floats_named(const std::string& name, const std::string& shape = "") {
  return field(1, name) + field(2, field(1, field(1, 1) + (shape.empty() ? "" : field(2, shape))));
}

inline std::string model_of(const std::string& graph, int64_t opset = 17) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset));
}

/// From the f32 tensor "x" to "y".
inline std::string model(const std::string& graph, int64_t opset = 17) {
  return model_of(graph + field(11, floats_named("x")) + field(12, floats_named("y")), opset);
}

} // namespace sennit::test::onnx
