// The builder's computing operators: each brings its operands into the one form that the IR has.
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/stop.hpp"
#include "graph/builder.hpp"
#include "graph/types.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

Window with_rows(Window window) {
  if (window.size() == 1) {
    window.insert(window.begin(), WindowAxis{});
  }
  return window;
}

/// `shape` with axes [begin, end) replaced by `extents`.
Sizes replaced(const Sizes& shape, size_t begin, size_t end, const Sizes& extents) {
  return joined(joined(part_of(shape, 0, begin), extents), part_of(shape, end, shape.size()));
}

/// An index, counted from the start of an axis of `extent`.
Size position_of(Size index, Size extent) {
  require(index >= -extent && index < extent, "gather expects indices from ", -extent, " to ",
          extent - 1, ", got ", index);
  return index < 0 ? index + extent : index;
}

Size position_of(const Tensor& indices, int64_t i, Size extent) {
  return position_of(Scalar::load(indices.element(), indices.data(), i).to_integer(), extent);
}

/// Checks all indices, and gives the distance between neighbours if it is the same throughout.
std::optional<int64_t> even_spacing(const Tensor& indices, Size extent) {
  const int64_t count = indices.size();
  Size previous = position_of(indices, 0, extent);
  const Size step = count > 1 ? position_of(indices, 1, extent) - previous : Size(1);
  bool is_even = !step.is_open();
  for (int64_t i = 1; i < count; ++i) {
    throw_if_stopped();
    const Size position = position_of(indices, i, extent);
    is_even = is_even && step.always_equals(position - previous);
    previous = position;
  }
  return is_even ? std::optional<int64_t>(step) : std::nullopt;
}

} // namespace

NodeId Builder::apply_in_f32(Operation operation, NodeIds operands) {
  const ElementType element = graph_[operands[0]].type.element;
  operands[0] = widen(operands[0]);
  return narrow(apply(std::move(operation), std::move(operands)), element);
}

/// Constant weights of 16 bits are converted as they are packed, which spares a copy in f32.
NodeId Builder::widen_weights(NodeId weights) {
  const ElementType element = graph_[weights].type.element;
  const bool stays = !is_float(element) || (graph_[weights].is<Constant>() && size_of(element) > 1);
  return stays ? weights : convert(weights, ElementType::f32);
}

NodeId Builder::apply_in_two_dimensions(Operation operation, NodeIds operands,
                                        size_t spatial_axes) {
  for (const NodeId operand : operands) {
    require(shape(operand).size() == spatial_axes + 2, name_of(operation), " with a window of ",
            spatial_axes, " axes expects operands of rank ", spatial_axes + 2, ", got ",
            type(operand));
  }
  if (spatial_axes == 2) {
    return apply_in_f32(std::move(operation), std::move(operands));
  }
  if (spatial_axes != 1) {
    fail_unsupported(name_of(operation), " supports 1 or 2 spatial axes, got ", type(operands[0]));
  }
  for (NodeId& operand : operands) {
    operand = reshape(operand, replaced(shape(operand), 2, 2, {1}));
  }
  const NodeId result = apply_in_f32(std::move(operation), std::move(operands));
  return reshape(result, replaced(shape(result), 2, 3, {}));
}

NodeId Builder::convolution(NodeId input, NodeId weights, const Window& window, int64_t groups,
                            bool exact_sum, int64_t input_zero_point) {
  return apply_in_two_dimensions(
      Convolution{with_rows(window), groups, exact_sum, input_zero_point},
      {input, widen_weights(weights)}, window.size());
}

NodeId Builder::pool(NodeId input, const Window& window, Reducer reducer) {
  return apply_in_two_dimensions(Pool{with_rows(window), reducer}, {input}, window.size());
}

NodeId Builder::matrix_product(NodeId a, NodeId b, int64_t input_zero_point) {
  const SizedType left = type(a);
  const SizedType right = type(b);
  require(!left.shape.empty() && !right.shape.empty(),
          "matrix_product expects vectors or matrices, got ", left, " and ", right);
  const bool is_row = left.shape.size() == 1;
  const bool is_column = right.shape.size() == 1;
  const Sizes a_shape = is_row ? joined({1}, left.shape) : left.shape;
  const Sizes b_shape = is_column ? joined(right.shape, {1}) : right.shape;
  const Sizes a_leading = part_of(a_shape, 0, a_shape.size() - 2);
  const Sizes b_leading = part_of(b_shape, 0, b_shape.size() - 2);
  const Sizes leading = broadcast_shapes(a_leading, b_leading);

  // Converting comes before broadcasting, so that no element is converted twice.
  a = broadcast(reshape(widen(a), a_shape), replaced(a_shape, 0, a_leading.size(), leading));
  b = broadcast(reshape(widen_weights(b), b_shape),
                replaced(b_shape, 0, b_leading.size(), leading));
  const NodeId product = narrow(apply(MatrixProduct{input_zero_point}, {a, b}), left.element);

  Sizes result = leading;
  if (!is_row) {
    result.push_back(a_shape[a_leading.size()]);
  }
  if (!is_column) {
    result.push_back(b_shape.back());
  }
  return reshape(product, result);
}

NodeId Builder::reduce(NodeId input, const Axes& axes, Reducer reducer) {
  const SizedType original = type(input);
  std::vector<bool> is_reduced(original.shape.size());
  for (const size_t axis : axes) {
    require_axis(original, axis);
    require(!is_reduced[axis], "reduce expects each axis once, got ", axis, " twice");
    is_reduced[axis] = true;
  }
  NodeId result = widen(input);
  for (size_t end = is_reduced.size(); end > 0;) {
    size_t begin = end;
    while (begin > 0 && is_reduced[begin - 1]) {
      --begin;
    }
    const Sizes before = shape(result);
    if (const Size count = volume(part_of(before, begin, end)); count != 1) {
      result = reshape(result, replaced(before, begin, end, {count}));
      result = apply(Reduce{begin, reducer}, {result});
      result = reshape(result, replaced(before, begin, end, Sizes(end - begin, 1)));
    }
    end = std::min(begin, end - 1);
  }
  return convert(result, original.element);
}

NodeId Builder::softmax(NodeId input, size_t axis) {
  return apply_in_f32(Softmax{axis}, {input});
}

NodeId Builder::normalize(NodeId input, size_t axis, float epsilon) {
  return apply_in_f32(Normalize{axis, epsilon}, {input});
}

NodeId Builder::resize(NodeId input, const std::vector<Tensor>& tables) {
  NodeIds nodes;
  for (const Tensor& table : tables) {
    nodes.push_back(constant(table));
  }
  return resize_by(input, nodes);
}

NodeId Builder::resize_by(NodeId input, const NodeIds& tables) {
  const NodeIds operands = joined(NodeIds{input}, tables);
  return tables.size() == 2 ? apply(Resize{}, operands) : apply_in_f32(Resize{}, operands);
}

NodeId Builder::gather(NodeId data, NodeId indices, size_t axis) {
  Node node{Gather{axis}, {data, indices}};
  infer_type(graph_, node);
  if (const auto* list = graph_[indices].as<SizeList>();
      list != nullptr && list->values.size() == 1) {
    const Size position = position_of(list->values[0], shape(data)[axis]);
    return reshape(slice(data, axis, position, 1), node.type.shape);
  }
  const std::optional<Tensor> known = value(indices);
  if (!known || known->size() == 0) {
    return add(std::move(node));
  }
  const Sizes extents = shape(data);
  const std::optional<int64_t> step = even_spacing(*known, extents[axis]);
  if (!step) {
    return add(std::move(node));
  }
  const Size first = position_of(*known, 0, extents[axis]);
  const int64_t count = known->size();
  const NodeId picked = *step != 0 ? slice(data, axis, first, count, *step)
                                   : broadcast(slice(data, axis, first, 1),
                                               replaced(extents, axis, axis + 1, {count}));
  return reshape(picked, node.type.shape);
}

} // namespace sennit::graph
