#include "import/onnx/float8.hpp"

#include "import/onnx/value.hpp"
#include "io/onnx_tensor.hpp"

#include <array>
#include <cmath>

namespace sennit::import::onnx {
namespace {

using kernel::Expr;
using enum ElementType;

struct Format {
  std::string_view name;
  ElementType element;
  int fraction_bits;
  double least_normal;
  double largest;
};

/// In the order of `Float8`.
constexpr std::array<Format, 5> formats{{{"float8e4m3fn", f8e4m3, 3, 0x1p-6, 448},
                                         {"float8e4m3fnuz", f16, 3, 0x1p-7, 240},
                                         {"float8e5m2", f8e5m2, 2, 0x1p-14, 57344},
                                         {"float8e5m2fnuz", f16, 2, 0x1p-15, 57344},
                                         {"float8e8m0", f32, 0, 0x1p-127, 0x1p127}}};

Expr round_to_fnuz(Expr x, const Format& format) {
  constexpr int32_t exponent_mask = 0x7f800000;
  const Expr binade = bit_cast(bit_cast(x, i32) & exponent_mask, f32);
  const Expr step = maximum(binade, format.least_normal) * std::ldexp(1.0, -format.fraction_bits);
  const Expr nearest = round_even(x / step) * step;
  const Expr number = select(absolute(nearest) <= format.largest, nearest, NAN);
  return select(equal(number, 0), 0, number);
}

} // namespace

std::optional<Float8> float8_of(int64_t data_type) {
  const auto found = std::ranges::find(formats, io::onnx_type_name(data_type), &Format::name);
  return found != formats.end() ? std::optional(static_cast<Float8>(found - formats.begin()))
                                : std::nullopt;
}

ElementType element_for(Float8 kind) {
  return formats.at(static_cast<size_t>(kind)).element;
}

Value to_float8(graph::Builder& builder, graph::NodeId input, Float8 kind, bool saturates) {
  const Format& format = formats.at(static_cast<size_t>(kind));
  const graph::NodeId nearest =
      builder.map("to_float8", {builder.convert(input, f32)}, [&](const kernel::Exprs& x) {
        // In this order of operands, NaN stays.
        const Expr bounded =
            saturates ? minimum(format.largest, maximum(-format.largest, x[0])) : x[0];
        return format.element == f16 ? round_to_fnuz(bounded, format) : bounded;
      });
  return {
      .node = builder.convert(nearest, format.element), .element = format.element, .float8 = kind};
}

Value to_e8m0(graph::Builder& builder, graph::NodeId input, ExponentRounding rounding,
              bool saturates) {
  // The bits of f32 values. The least power of two is a denormal there.
  constexpr int32_t least = 0x00400000;
  constexpr int32_t least_normal = 0x00800000;
  constexpr int32_t largest = 0x7f000000;
  const graph::NodeId power =
      builder.map("to_e8m0", {builder.convert(input, f32)}, [&](const kernel::Exprs& x) {
        const Expr bits = bit_cast(x[0], i32);
        const Expr bounded = minimum(maximum(bits, least), largest);
        const Expr step = minimum(bounded & -least, least_normal);
        const Expr raised = rounding == ExponentRounding::up        ? bounded + (step - 1)
                            : rounding == ExponentRounding::nearest ? bounded + (step >> 1)
                                                                    : bounded;
        const Expr is_number = saturates ? equal(x[0], x[0]) : equal(bounded, bits);
        return select(is_number, bit_cast(raised & -step, f32), NAN);
      });
  return {.node = power, .element = f32, .float8 = Float8::e8m0};
}

} // namespace sennit::import::onnx
