// The builder's operators that only rearrange elements.
#include "base/error.hpp"
#include "graph/builder.hpp"
#include "graph/types.hpp"

#include <algorithm>

namespace sennit::graph {

NodeId Builder::reshape(NodeId input, const Sizes& shape) {
  return apply(Reshape{}, {input}, shape);
}

NodeId Builder::transpose(NodeId input, const Axes& permutation) {
  return apply(Transpose{permutation}, {input});
}

NodeId Builder::slice(NodeId input, size_t axis, Size start, Size count, int64_t step) {
  require_axis(graph_[input].type, axis);
  Sizes result = shape(input);
  result[axis] = count;
  // One element has no step, and back ends need not multiply strides by whatever a file gave.
  return apply(Slice{axis, start, count == 1 ? 1 : step}, {input}, std::move(result));
}

NodeId Builder::broadcast(NodeId input, const Sizes& shape) {
  Sizes from = graph_[input].type.shape;
  if (from == shape) {
    return input;
  }
  if (from.size() < shape.size()) {
    from.insert(from.begin(), shape.size() - from.size(), 1);
    input = reshape(input, from);
  }
  return apply(Broadcast{}, {input}, shape);
}

NodeId Builder::concat(const NodeIds& operands, size_t axis) {
  return apply(Concat{axis}, operands);
}

NodeId Builder::pad(NodeId input, size_t axis, Size before, Size after, NodeId fill) {
  const SizedType original = type(input);
  require_axis(original, axis);
  require(type(fill).element == original.element && volume(shape(fill)) == 1,
          "pad expects to fill ", original, " with one element of its type, got ", type(fill));
  const Size extent = original.shape[axis];
  const Size total = checked_add(checked_add(extent, before), after);
  require(total >= 0, "cannot pad axis ", axis, " of ", original, " by ", before, " and ", after);

  const Size leading = std::clamp<Size>(before, 0, total);
  const Size skipped = -std::clamp<Size>(before, -extent, 0);
  const Size kept = std::min(extent - skipped, total - leading);
  const auto filled = [&](Size count) {
    Sizes border = original.shape;
    border[axis] = count;
    return broadcast(reshape(fill, {}), border);
  };
  return concat(
      {filled(leading), slice(input, axis, skipped, kept), filled(total - leading - kept)}, axis);
}

} // namespace sennit::graph
