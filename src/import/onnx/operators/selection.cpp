// Operators whose results have as many elements as the data says. They run on the host.
#include "runtime/host/selection.hpp"
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

using enum ElementType;
using Kind = runtime::HostOperator::Kind;

/// In the type that the model gives it.
NodeId plain_input(Call& call, size_t index) {
  const Value& value = call.held_input(index);
  return value.as(call.builder(), value.element);
}

NodeIds non_zero(Call& call) {
  // As in ONNX Runtime, a scalar counts as a vector.
  const NodeId input = with_rank(call.builder(), plain_input(call, 0), 1);
  return call.compute_on_host({call.builder().convert(input, boolean)}, {Kind::non_zero});
}

/// Flattens the tensor, unless the node names an axis.
size_t axis_or_flatten(Call& call, NodeId& tensor) {
  const Sizes shape = call.builder().shape(tensor);
  if (const std::optional<int64_t> axis = call.attribute<int64_t>("axis")) {
    return resolve_axis(*axis, shape.size());
  }
  tensor = call.builder().reshape(tensor, {volume(shape)});
  return 0;
}

NodeIds compress(Call& call) {
  Builder& builder = call.builder();
  require_rank(builder, call.input(1), 1, "condition");
  const NodeId condition = builder.convert(call.input(1), boolean);
  const std::optional<Tensor> known = builder.value(condition);
  NodeId data = known ? call.input(0) : plain_input(call, 0);
  const size_t axis = axis_or_flatten(call, data);
  if (known) {
    const Size used = std::min<Size>(known->size(), builder.shape(data)[axis]);
    const Tensor within = call.known(builder.slice(condition, 0, 0, used), "the condition");
    return {
        builder.gather(data, builder.constant(runtime::list_of(runtime::find_true(within))), axis)};
  }
  return call.compute_on_host({data, condition}, {Kind::compress, axis});
}

NodeIds unique(Call& call) {
  NodeId data = plain_input(call, 0);
  const size_t axis = axis_or_flatten(call, data);
  const bool sorts = call.flag("sorted", true);
  return call.compute_on_host({data}, {Kind::unique, axis, sorts});
}

/// An input of one element, or of none if it was left out.
NodeId setting(Call& call, size_t index, ElementType element) {
  Builder& builder = call.builder();
  if (!call.has_input(index)) {
    return builder.constant(Tensor(element, {0}));
  }
  const SizedType type = builder.type(call.input(index));
  require(volume(type.shape) <= 1, "input ", index, " is ", type, ", expected one element");
  return builder.convert(call.input(index), element);
}

NodeIds non_maximum_suppression(Call& call) {
  Builder& builder = call.builder();
  const Sizes scores = require_rank(builder, call.input(1), 3, "scores");
  require_shape(builder, call.input(0), {scores[0], scores[2], 4}, "boxes");
  const bool is_centered = call.flag("center_point_box");
  const NodeIds operands{as_f32(builder, call.input(0)), as_f32(builder, call.input(1)),
                         setting(call, 2, i64), setting(call, 3, f32), setting(call, 4, f32)};
  return call.compute_on_host(operands,
                              {.kind = Kind::non_max_suppression, .is_centered = is_centered});
}

} // namespace

OperatorTable selection_operators() {
  return {
      {"Compress", keeping_form(compress)},
      {"NonMaxSuppression", non_maximum_suppression},
      {"NonZero", non_zero},
      {"Unique", unique},
  };
}

} // namespace sennit::import::onnx
