// The operators that only move elements.
#include "base/limits.hpp"
#include "import/tosa/operators.hpp"
#include "ops/for_each_index.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::tosa {
namespace {

/// `input1`, which must have an axis.
NodeId read_ranked(const Call& call) {
  const NodeId input = call.tensor("input1");
  require(!call.builder().shape(input).empty(), "'input1' must have at least one axis");
  return input;
}

/// Applies `step` for each axis of `input`, which is `inner` within its frame.
NodeIds for_each_axis(Builder& builder, NodeId input,
                      const std::function<NodeId(NodeId, size_t axis, size_t inner)>& step) {
  const Frame frame(builder, {input});
  NodeId result = frame.enter(input);
  for (size_t axis = 0; axis < builder.shape(input).size(); ++axis) {
    result = step(result, axis, frame.axis(axis));
  }
  return {frame.leave(result)};
}

NodeIds concat(const Call& call) {
  Builder& builder = call.builder();
  const NodeIds inputs = call.tensors();
  const size_t axis = call.axis(inputs[0]);
  for (const NodeId input : inputs) {
    Shape expected = builder.shape(inputs[0]);
    expected[axis] = builder.shape(input)[axis];
    require(builder.shape(input) == expected, "the inputs may differ only along axis ", axis,
            ", but are ", builder.type(inputs[0]), " and ", builder.type(input));
  }
  const Frame frame(builder, inputs);
  return {frame.leave(builder.concat(frame.enter(inputs), frame.axis(axis)))};
}

NodeIds pad(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = read_ranked(call);
  const Integers padding = call.integers("padding", 2 * builder.shape(input).size(), 0);
  const NodeId fill = builder.scalar(call.scalar("pad_const"));
  return for_each_axis(builder, input, [&](NodeId so_far, size_t axis, size_t inner) {
    return builder.pad(so_far, inner, padding[2 * axis], padding[2 * axis + 1], fill);
  });
}

NodeIds reshape(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input1");
  limits::axes.check(static_cast<int64_t>(call.size("shape")));
  const Shape shape = call.integers("shape", call.size("shape"), 1);
  require(element_count(shape) == element_count(builder.shape(input)), "'shape' is ", shape,
          ", but must have as many elements as ", builder.type(input));
  return {builder.reshape(input, shape)};
}

NodeIds reverse(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input1");
  const size_t axis = call.axis(input);
  const int64_t extent = builder.shape(input)[axis];
  const Frame frame(builder, {input});
  return {frame.leave(builder.slice(frame.enter(input), frame.axis(axis), extent - 1, extent, -1))};
}

NodeIds slice(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = read_ranked(call);
  const Shape shape = builder.shape(input);
  const Integers start = call.integers("start", shape.size(), 0);
  const Integers size = call.integers("size", shape.size(), 1);
  return for_each_axis(builder, input, [&](NodeId so_far, size_t axis, size_t inner) {
    require(size[axis] <= shape[axis] - start[axis], size[axis], " elements from ", start[axis],
            " on reach beyond axis ", axis, " of ", shape);
    return builder.slice(so_far, inner, start[axis], size[axis]);
  });
}

NodeIds tile(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = read_ranked(call);
  const Integers multiples = call.integers("multiples", builder.shape(input).size(), 1);
  const Frame frame(builder, {input});
  const NodeId inner = frame.enter(input);
  Shape repeats(multiples.size());
  for (size_t axis = 0; axis < multiples.size(); ++axis) {
    repeats[frame.axis(axis)] = multiples[axis];
  }
  // Each axis gets one before it, along which it is repeated.
  Shape once;
  Shape repeated;
  Shape result = builder.shape(inner);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    once.insert(once.end(), {1, result[axis]});
    repeated.insert(repeated.end(), {repeats[axis], result[axis]});
    result[axis] = checked_multiply(result[axis], repeats[axis]);
  }
  const NodeId copies = builder.broadcast(builder.reshape(inner, once), repeated);
  return {frame.leave(builder.reshape(copies, result))};
}

NodeIds transpose(const Call& call) {
  const NodeId input = read_ranked(call);
  const Integers order = call.integers("perms", call.builder().shape(input).size(), 0);
  return {call.builder().transpose(input, {order.begin(), order.end()})};
}

/// The shape [N, W, C] of the rows that `indices` picks from `values`.
Shape picked_shape(const Builder& builder, NodeId values, NodeId indices) {
  const Shape rows = builder.shape(values);
  const Shape picks = builder.shape(indices);
  require(rows[0] == picks[0], "the values ", rows, " and 'indices' ", picks,
          " must have the same batch");
  return {rows[0], picks[1], rows[2]};
}

/// Lays the batch end to end. An index out of range picks the nearest row of its own batch entry.
NodeIds gather(const Call& call) {
  Builder& builder = call.builder();
  const NodeId values = call.tensor("values", 3);
  const NodeId indices = call.tensor("indices", 2);
  const Shape shape = picked_shape(builder, values, indices);
  const int64_t rows = builder.shape(values)[1];
  const bool is_small = std::in_range<std::int32_t>(shape[0] * rows);
  limits::generated_elements.check(shape[0]);
  const Tensor starts(is_small ? ElementType::i32 : ElementType::i64, {shape[0], 1});
  for (int64_t i = 0; i < shape[0]; ++i) {
    Scalar::from_integer(starts.element(), i * rows).store(starts.data(), i);
  }
  const NodeId positions =
      builder.map("position", {indices, builder.constant(starts)}, [&](const Exprs& x) {
        return minimum(maximum(convert(x[0], starts.element()), 0), rows - 1) + x[1];
      });
  return {builder.gather(builder.reshape(values, {shape[0] * rows, shape[2]}), positions, 0)};
}

/// A row whose index is out of range is left out.
NodeIds scatter(const Call& call) {
  Builder& builder = call.builder();
  const NodeId values = call.tensor("values_in", 3);
  const NodeId indices = call.tensor("indices", 2);
  const NodeId input = call.tensor("input", 3);
  const Shape shape = picked_shape(builder, values, indices);
  require(builder.shape(input) == shape, "'input' is ", builder.type(input), ", expected ", shape);
  return for_each_index(builder, "scatter", shape, [&](ops::Arrays& arrays, const Exprs& at) {
    const Expr row = convert(arrays.read(indices).load({at[0], at[1]}), ElementType::i64);
    const ops::Array result = arrays.update(values);
    arrays.code().if_then((row >= 0) & (row < result.extent(1)),
                          [&] { result.store({at[0], row, at[2]}, arrays.read(input).load(at)); });
  });
}

} // namespace

OperatorTable layout_operators() {
  constexpr std::string_view any = "bool, i8, i16, i32, f8e4m3, f8e5m2, f16, bf16, f32";
  constexpr std::string_view numbers = "i8, i16, i32, f8e4m3, f8e5m2, f16, bf16, f32";
  return {
      {"CONCAT", {{"axis | input1:0 ... -> 0", any}, concat}},
      {"PAD", {{"input1:0 padding pad_const:0 -> 0", any}, pad}},
      {"RESHAPE", {{"input1:0 shape -> 0", any}, reshape}},
      {"REVERSE", {{"axis | input1:0 -> 0", any}, reverse}},
      {"SLICE", {{"input1:0 start size -> 0", any}, slice}},
      {"TILE", {{"input1:0 multiples -> 0", any}, tile}},
      {"TRANSPOSE", {{"perms | input1:0 -> 0", any}, transpose}},
      {"GATHER", {{"values:0 indices:i32 -> 0", numbers}, gather}},
      {"SCATTER", {{"values_in:0 indices:i32 input:0 -> 0", numbers}, scatter}},
      {"IDENTITY",
       {{"input1:0 -> 0", "bool, i4, i8, i16, i32, i48, f8e4m3, f8e5m2, f16, bf16, f32"},
        [](const Call& call) { return call.tensors(); }}},
  };
}

} // namespace sennit::import::tosa
