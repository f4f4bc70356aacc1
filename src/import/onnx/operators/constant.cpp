// Operators whose results are known while compiling: constants, shapes and ranges.
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "graph/size_lists.hpp"
#include "import/onnx/operators.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::onnx {
namespace {

NodeIds constant(Call& call) {
  graph::Builder& builder = call.builder();
  if (const auto value = call.attribute<graph::Constant>("value")) {
    return {builder.constant(*value)};
  }
  if (const auto value = call.attribute<float>("value_float")) {
    return {builder.scalar(Scalar::from_double(ElementType::f32, *value))};
  }
  if (const auto value = call.attribute<int64_t>("value_int")) {
    return {builder.scalar(Scalar::from_integer(ElementType::i64, *value))};
  }
  if (const auto values = call.attribute<std::vector<float>>("value_floats")) {
    return {list_constant(builder, ElementType::f32, *values)};
  }
  if (const auto values = call.attribute<Integers>("value_ints")) {
    return {list_constant(builder, ElementType::i64, *values)};
  }
  fail_unsupported("only dense constants of numbers are supported");
}

NodeIds constant_of_shape(Call& call) {
  graph::Builder& builder = call.builder();
  const Sizes shape = required(call.sizes_input(0), "shape");
  const auto value = call.attribute<graph::Constant>("value");
  const NodeId fill = value ? builder.reshape(builder.constant(*value), {})
                            : builder.scalar(Scalar{ElementType::f32});
  return {builder.broadcast(fill, shape)};
}

NodeIds shape_of(Call& call) {
  const Sizes shape = call.builder().shape(call.held_input(0).node);
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(call.integer("start", 0));
  const int64_t end = std::max(start, bound(call.integer("end", rank)));
  return {call.builder().sizes({ElementType::i64, {end - start}}, part_of(shape, start, end))};
}

NodeIds size_of_tensor(Call& call) {
  const Size count = volume(call.builder().shape(call.held_input(0).node));
  return {call.builder().size(count)};
}

/// Fills a list from a function of the position.
template <typename Element>
Tensor tabulate(ElementType type, double count, const Element& element) {
  require(count < 0x1p62, "the range has no end");
  const auto size = static_cast<int64_t>(std::max(count, 0.0));
  limits::generated_elements.check(size);
  Tensor tensor(type, {size});
  for (int64_t i = 0; i < size; ++i) {
    throw_if_stopped();
    element(i).store(tensor.data(), i);
  }
  return tensor;
}

Tensor integer_range(ElementType type, int64_t start, int64_t limit, int64_t delta) {
  // The distance between two 64-bit integers needs 65 bits.
  using Wide = __int128;
  const Wide count = (Wide{limit} - start + delta - (delta > 0 ? 1 : -1)) / delta;
  return tabulate(type, static_cast<double>(count), [&](int64_t i) {
    return Scalar::from_integer(type, static_cast<int64_t>(start + Wide{i} * delta));
  });
}

Tensor float_range(ElementType type, double start, double limit, double delta) {
  return tabulate(type, std::ceil((limit - start) / delta), [&](int64_t i) {
    return Scalar::from_double(type, start + static_cast<double>(i) * delta);
  });
}

/// Nothing unless a bound is an open size, and all three are whole numbers.
std::optional<NodeId> open_range(Call& call) {
  Builder& builder = call.builder();
  Sizes numbers;
  for (const NodeId input : call.inputs()) {
    append(numbers, graph::integers_of(builder[input]).value_or(Sizes()));
  }
  if (numbers.size() != 3 || call.input_count() != 3 || !numbers.is_open() || numbers[2] == 0) {
    return std::nullopt;
  }
  const Size distance = numbers[2] > 0 ? numbers[1] - numbers[0] : numbers[0] - numbers[1];
  const NodeId steps =
      positions(builder, distance > 0 ? divide_up(distance, magnitude(numbers[2])) : Size(0));
  const ElementType element = element_of(builder, call.input(0));
  if (numbers[0].always_equals(0) && numbers[2].always_equals(1)) {
    return builder.convert(steps, element);
  }
  return builder.map("range", {builder.size(numbers[0]), steps, builder.size(numbers[2])},
                     [&](const Exprs& x) { return convert(x[0] + x[1] * x[2], element); });
}

NodeIds range(Call& call) {
  require_same_element(call.builder(), call.inputs());
  call.ignore("stash_type");
  if (const std::optional<NodeId> open = open_range(call)) {
    return {*open};
  }
  const Scalar start = call.scalar_input(0);
  const Scalar limit = call.scalar_input(1);
  const Scalar delta = call.scalar_input(2);
  require(delta.to_double() != 0, "'delta' is zero");
  return {call.builder().constant(
      is_float(start.type)
          ? float_range(start.type, start.to_double(), limit.to_double(), delta.to_double())
          : integer_range(start.type, start.to_integer(), limit.to_integer(), delta.to_integer()))};
}

NodeIds eye_like(Call& call) {
  Builder& builder = call.builder();
  const Value like = call.held_input(0);
  const Sizes shape = require_rank(builder, like.node, 2, "input");
  const std::optional<int64_t> code = call.attribute<int64_t>("dtype");
  const ElementType element = code ? element_of_code(*code) : like.element;
  const int64_t diagonal = call.integer("k", 0);
  const NodeId ones =
      builder.map("diagonal", {positions(builder, shape[0], 2), positions(builder, shape[1])},
                  [&](const Exprs& x) { return equal(x[1] - x[0], diagonal); });
  call.declare_results(element);
  return {builder.convert(ones, element)};
}

} // namespace

OperatorTable constant_operators() {
  return {
      {"Constant", constant}, {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},  {"Range", range},
      {"Shape", shape_of},    {"Size", size_of_tensor},
  };
}

} // namespace sennit::import::onnx
