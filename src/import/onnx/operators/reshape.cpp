// Operators that keep every element and change only the axes.
#include "import/onnx/operators.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

NodeIds reshape(Call& call) {
  const NodeId input = call.input(0);
  const Sizes old_shape = call.builder().shape(input);
  const Sizes asked = required(call.sizes_input(1), "shape");
  const bool zero_copies = !call.flag("allowzero");
  Sizes shape = asked;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && zero_copies) {
      require(axis < old_shape.size(), "there is no axis ", axis, " whose extent 0 could copy");
      shape[axis] = old_shape[axis];
    }
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const Size total = volume(old_shape);
    if (std::ranges::any_of(shape, [](Size extent) { return extent <= 0; }) ||
        total % volume(shape) != 0) {
      fail_invalid("cannot reshape ", old_shape, " to ", listed(asked));
    }
    *open = total / volume(shape);
  }
  return {call.builder().reshape(input, shape)};
}

NodeIds flatten(Call& call) {
  const Sizes shape = call.builder().shape(call.input(0));
  const int64_t axis = call.integer("axis", 1);
  const auto cut =
      axis == std::ssize(shape) ? shape.end() : shape.begin() + resolve_axis(axis, shape.size());
  return {call.builder().reshape(call.input(0),
                                 {volume({shape.begin(), cut}), volume({cut, shape.end()})})};
}

NodeIds squeeze(Call& call) {
  Sizes shape = call.builder().shape(call.input(0));
  const std::optional<Integers> axes = call.integers("axes", 1, 13);
  if (axes && !axes->empty()) {
    constexpr int64_t dropped = -1;
    for (const size_t axis : resolve_axes(*axes, shape.size())) {
      require(shape[axis] == 1, "axis ", axis, " has extent ", shape[axis], ", expected 1");
      shape[axis] = dropped;
    }
    std::erase(shape, dropped);
  } else {
    std::erase(shape, 1);
  }
  return {call.builder().reshape(call.input(0), shape)};
}

NodeIds unsqueeze(Call& call) {
  Sizes shape = call.builder().shape(call.input(0));
  const Integers given = required(call.integers("axes", 1, 13), "axes");
  Axes axes = resolve_axes(given, shape.size() + given.size());
  std::ranges::sort(axes);
  for (const size_t axis : axes) {
    shape.insert(shape.begin() + axis, 1);
  }
  return {call.builder().reshape(call.input(0), shape)};
}

NodeIds transpose(Call& call) {
  const size_t rank = call.builder().shape(call.input(0)).size();
  Axes order = identity_order(rank);
  std::ranges::reverse(order);
  if (const std::optional<Integers> given = call.attribute<Integers>("perm")) {
    require_length("perm", given->size(), rank);
    order = resolve_axes(*given, rank);
  }
  return {call.builder().transpose(call.input(0), order)};
}

NodeIds expand(Call& call) {
  Builder& builder = call.builder();
  const Sizes asked = required(call.sizes_input(1), "shape");
  const NodeId input = call.input(0);
  return {builder.broadcast(input, graph::broadcast_shapes(builder.shape(input), asked))};
}

/// What DepthToSpace and SpaceToDepth have in common.
struct Blocks {
  Size batch;
  Size channels;
  Size rows;
  Size columns;
  int64_t size;
  /// Whether the position in the block is the outer part of the deep tensor's channel.
  bool is_block_major;
};

Blocks read_blocks(Call& call) {
  const Sizes shape = call.builder().shape(call.input(0));
  require(shape.size() == 4, "expected 4 axes");
  const int64_t size = required(call.attribute<int64_t>("blocksize"), "blocksize");
  require(size > 0, "'blocksize' is ", size, ", expected a positive number");
  const bool is_block_major = call.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  return {shape[0], shape[1], shape[2], shape[3], size, is_block_major};
}

/// Takes the deep tensor's six axes to (batch, channel, row, block row, column, block column).
Axes depth_to_space_order(bool is_block_major) {
  return is_block_major ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3};
}

NodeId regroup(Call& call, const Sizes& split, const Axes& order, const Sizes& merged) {
  Builder& builder = call.builder();
  return builder.reshape(builder.transpose(builder.reshape(call.input(0), split), order), merged);
}

NodeIds depth_to_space(Call& call) {
  const auto [batch, depth, rows, columns, size, is_block_major] = read_blocks(call);
  const int64_t area = checked_multiply(size, size);
  require(depth % area == 0, depth, " channels do not divide into blocks of ", size, "x", size);
  const Axes order = depth_to_space_order(is_block_major);
  const Sizes spread{batch, depth / area, rows, size, columns, size};
  const Sizes result{batch, depth / area, checked_multiply(rows, size),
                     checked_multiply(columns, size)};
  return {regroup(call, permuted(spread, inverse(order)), order, result)};
}

NodeIds space_to_depth(Call& call) {
  const auto [batch, channels, rows, columns, size, is_block_major] = read_blocks(call);
  require(rows % size == 0 && columns % size == 0, rows, "x", columns,
          " pixels do not divide into blocks of ", size, "x", size);
  const Sizes spread{batch, channels, rows / size, size, columns / size, size};
  const Sizes result{batch, volume({channels, size, size}), rows / size, columns / size};
  return {regroup(call, spread, inverse(depth_to_space_order(is_block_major)), result)};
}

} // namespace

OperatorTable reshape_operators() {
  OperatorTable table{
      {"DepthToSpace", depth_to_space},
      {"Expand", expand},
      {"Flatten", flatten},
      {"Reshape", reshape},
      {"SpaceToDepth", space_to_depth},
      {"Squeeze", squeeze},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
  for (auto& [name, lowering] : table) {
    lowering = keeping_form(lowering);
  }
  return table;
}

} // namespace sennit::import::onnx
