// Operators that pass each element on, in another type or as it is.
#include "import/onnx/operators.hpp"

#include <memory>

namespace sennit::import::onnx {
namespace {

NodeIds cast_to(Call& call, ElementType element, std::optional<Float8> kind) {
  using enum ExponentRounding;
  const auto rounding = call.choice<ExponentRounding>(
      "round_mode", {{"up", up}, {"down", down}, {"nearest", nearest}});
  const bool saturates = call.flag("saturate", true);
  if (kind == Float8::e8m0) {
    return call.give({to_e8m0(call.builder(), call.input(0), rounding, saturates)});
  }
  if (kind) {
    return call.give({to_float8(call.builder(), call.input(0), *kind, saturates)});
  }
  call.declare_results(element);
  return {call.builder().convert(call.input(0), element)};
}

NodeIds cast(Call& call) {
  const int64_t code = required(call.attribute<int64_t>("to"), "to");
  const std::optional<Float8> kind = float8_of(code);
  return cast_to(call, kind ? element_for(*kind) : element_of_code(code), kind);
}

NodeIds reinterpret(Call& call) {
  Builder& builder = call.builder();
  const Value input = call.held_input(0);
  const ElementType element = element_of_code(required(call.attribute<int64_t>("to"), "to"));
  require(size_of(element) == size_of(input.element), element, " has another size");
  // `Builder::map` would widen 16-bit floats.
  kernel::Builder code("bit_cast");
  const Expr given = code.parameter({input.element});
  const Expr bits = input.element == ElementType::boolean ? convert(given, ElementType::u8) : given;
  const Expr result =
      element == ElementType::boolean ? convert(bits, element) : bit_cast(bits, element);
  call.declare_results(element);
  return {builder.add({graph::Map{std::make_shared<kernel::Function>(code.finish({result}))},
                       {input.as(builder, input.element)},
                       {element, builder.shape(input.node)}})};
}

NodeIds cast_like(Call& call) {
  return cast_to(call, call.held_input(1).element, call.held_input(1).kind_of_float8());
}

NodeIds identity(Call& call) {
  return {call.input(0)};
}

/// `Scope::lower_node` takes care of an empty one.
NodeIds optional_of(Call& call) {
  call.ignore("type");
  return call.give({call.held_input(0)});
}

/// An optional value is a tensor, or an input that is left out.
NodeIds is_present(Call& call) {
  const bool is_given = call.optional_input(0).has_value();
  return {filled(call.builder(), ElementType::boolean, is_given ? 1 : 0)};
}

NodeIds dropout(Call& call) {
  graph::Builder& builder = call.builder();
  call.ignore("ratio");
  call.ignore("seed");
  const bool has_ratio = call.optional_input(1).has_value();
  if (call.has_input(2) && call.scalar_input(2).bits != 0 &&
      (!has_ratio || call.scalar_input(1).to_double() != 0)) {
    fail_unsupported("training mode is not supported, unless the ratio is zero");
  }
  const NodeId input = call.input(0);
  const ElementType mask = call.opset() < 10 ? builder[input].type.element : ElementType::boolean;
  const NodeId kept = builder.scalar(Scalar::from_double(mask, 1));
  return {input, builder.broadcast(kept, builder.shape(input))};
}

} // namespace

OperatorTable cast_operators() {
  return {
      {"BitCast", reinterpret},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Dropout", dropout},
      {"Identity", keeping_form(identity)},
      {"Optional", optional_of},
      {"OptionalGetElement", keeping_form(identity)},
      {"OptionalHasElement", is_present},
  };
}

} // namespace sennit::import::onnx
