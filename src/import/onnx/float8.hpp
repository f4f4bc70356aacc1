// ONNX's four 8-bit floats, and the conversion to them that `Cast` and `QuantizeLinear` share.
#pragma once

#include "graph/builder.hpp"

namespace sennit::import::onnx {

struct Value;

/// The `fnuz` kinds have no infinities and no negative zero. No element type holds them, so their
/// values are kept as f16.
enum class Float8 : std::uint8_t { e4m3fn, e4m3fnuz, e5m2, e5m2fnuz };

/// For a code of `TensorProto.DataType`.
std::optional<Float8> float8_of(int64_t data_type);
ElementType element_for(Float8 kind);

/// Rounds ties to even. Unless it saturates, an overflow gives infinity or else NaN.
Value to_float8(graph::Builder& builder, graph::NodeId input, Float8 kind, bool saturates);

} // namespace sennit::import::onnx
