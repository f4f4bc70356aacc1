// ONNX's 8-bit floats, and the conversions to them.
#pragma once

#include "graph/builder.hpp"

namespace sennit::import::onnx {

struct Value;

/// The `fnuz` kinds have no infinities and no negative zero. No element type holds them, so their
/// values are kept as f16. `e8m0` has only powers of two and NaN, which are kept as f32.
enum class Float8 : std::uint8_t { e4m3fn, e4m3fnuz, e5m2, e5m2fnuz, e8m0 };

/// For a code of `TensorProto.DataType`.
std::optional<Float8> float8_of(int64_t data_type);
ElementType element_for(Float8 kind);

/// For all kinds but `e8m0`. Rounds ties to even. Unless it saturates, an overflow gives infinity
/// or else NaN.
Value to_float8(graph::Builder& builder, graph::NodeId input, Float8 kind, bool saturates);

/// With `nearest`, ties round up.
enum class ExponentRounding : std::uint8_t { up, down, nearest };

/// Unless it saturates, what lies outside 2^-127 to 2^127 gives NaN.
Value to_e8m0(graph::Builder& builder, graph::NodeId input, ExponentRounding rounding,
              bool saturates);

} // namespace sennit::import::onnx
