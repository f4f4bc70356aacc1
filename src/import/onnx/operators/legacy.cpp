// The experimental operators that ONNX has dropped, and that ONNX Runtime still runs.
#include "import/onnx/operators.hpp"
#include "ops/layers.hpp"

namespace sennit::import::onnx {
namespace {

NodeIds scale(Call& call) {
  return {scaled(call.builder(), as_f32(call.builder(), call.input(0)), call.real("scale", 1))};
}

NodeIds scale_image(Call& call) {
  Builder& builder = call.builder();
  const Sizes shape = require_rank(builder, call.input(0), 4, "input");
  const std::vector<float> bias =
      call.attribute<std::vector<float>>("bias").value_or(std::vector<float>());
  const NodeId result = scale(call)[0];
  if (bias.empty()) {
    return {result};
  }
  require_length("bias", bias.size(), shape[1]);
  return {add_bias(builder, result,
                   along_channels(builder, list_constant(builder, ElementType::f32, bias), 4))};
}

/// The border is left, top, right and bottom. A scale gives the rows and columns instead of the
/// last two.
NodeIds crop(Call& call) {
  Builder& builder = call.builder();
  NodeId result = call.input(0);
  const Sizes shape = require_rank(builder, result, 4, "input");
  const Integers border = required(call.attribute<Integers>("border"), "border");
  require_length("border", border.size(), 4);
  const Integers size = call.attribute<Integers>("scale").value_or(Integers());
  require_length("scale", size.size(), size.empty() ? 0 : 2);
  for (size_t i = 0; i < 2; ++i) {
    const int64_t before = border[1 - i];
    require(before >= 0 && border[3 - i] >= 0, "'border' is ", listed(border));
    const Size count =
        size.empty() ? shape[2 + i] - checked_add(before, border[3 - i]) : Size(size[i]);
    result = builder.slice(result, 2 + i, before, count);
  }
  return {result};
}

NodeIds slice_dynamically(Call& call) {
  const Arguments inputs{call.held_input(0), call.held_input(1), call.held_input(2),
                         call.optional_held_input(3)};
  return call.give({call.invoke("Slice", inputs)});
}

} // namespace

OperatorTable legacy_operators() {
  return {{"Crop", crop},
          {"DynamicSlice", slice_dynamically},
          {"ImageScaler", scale_image},
          {"Scale", scale}};
}

} // namespace sennit::import::onnx
