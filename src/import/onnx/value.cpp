#include "import/onnx/value.hpp"

#include "graph/compressed.hpp"
#include "io/onnx_tensor.hpp"

namespace sennit::import::onnx {

using graph::Code;

std::optional<Code> packed_code(int64_t data_type) {
  static const std::map<std::string, Code> codes{{"uint4", Code::u4},
                                                 {"int4", Code::i4},
                                                 {"uint2", Code::u2},
                                                 {"int2", Code::i2},
                                                 {"float4e2m1", Code::e2m1}};
  const auto found = codes.find(io::onnx_type_name(data_type));
  return found != codes.end() ? std::optional(found->second) : std::nullopt;
}

ElementType element_for(Code code) {
  return is_signed(code) ? ElementType::i8 : is_integer(code) ? ElementType::u8 : ElementType::f32;
}

std::optional<Float8> Value::kind_of_float8() const {
  for (const Float8 kind : {Float8::e4m3fn, Float8::e5m2}) {
    if (element == element_for(kind)) {
      return kind;
    }
  }
  return quantization ? std::nullopt : float8;
}

Value Value::unpacked(graph::Builder& builder) const {
  if (!packed) {
    return *this;
  }
  const graph::NodeId all =
      builder.convert(unpack(builder, node, 0, packed->code), element_for(packed->code));
  return {builder.reshape(builder.slice(all, 0, 0, element_count(packed->shape)), packed->shape),
          element, quantization};
}

graph::NodeId Value::as(graph::Builder& builder, ElementType wanted) const {
  const graph::NodeId whole = unpacked(builder).node;
  return builder.convert(quantization ? dequantize(builder, whole, *quantization) : whole, wanted);
}

} // namespace sennit::import::onnx
