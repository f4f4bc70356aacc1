#include "graph/primitives/views.hpp"

#include "base/arithmetic.hpp"

#include <algorithm>

namespace sennit::graph {

SizedType Reshape::infer(const Operands& in) {
  in.expect_count(1);
  const Sizes& shape = in.declared().shape;
  in.expect(volume(shape) == volume(in[0].shape), "as many elements as ", shape);
  return {in[0].element, shape};
}

std::optional<View> Reshape::apply(const View& operand, const Sizes& shape) {
  return operand.reshaped(shape);
}

SizedType Transpose::infer(const Operands& in) const {
  in.expect_count(1);
  const SizedType operand = in[0];
  Axes sorted = permutation;
  std::ranges::sort(sorted);
  if (sorted != identity_order(operand.shape.size())) {
    fail_invalid("(", join(permutation), ") is not a permutation of the axes of ", operand);
  }
  return {operand.element, permuted(operand.shape, permutation)};
}

std::optional<View> Transpose::apply(const View& operand, const Sizes& /*shape*/) const {
  return operand.transposed(permutation);
}

SizedType Slice::infer(const Operands& in) const {
  SizedType result = in.only_with_axis(axis);
  require_axis(in.declared(), axis);
  const Size count = in.declared().shape[axis];
  in.expect(step != 0, "a step other than 0");
  if (count > 0) {
    const Size last = checked_add(start, checked_multiply(count - 1, step));
    in.expect((step > 0 ? start : last) >= 0 && (step > 0 ? last : start) < result.shape[axis],
              "elements ", start, " to ", last, " along axis ", axis);
  }
  result.shape[axis] = count;
  return result;
}

std::optional<View> Slice::apply(const View& operand, const Sizes& shape) const {
  return operand.sliced(axis, start, shape[axis], step);
}

SizedType Broadcast::infer(const Operands& in) {
  in.expect_count(1);
  const Sizes& shape = in.declared().shape;
  in.expect(repeats_to(in[0].shape, shape), "a shape that broadcasts to ", shape);
  return {in[0].element, shape};
}

std::optional<View> Broadcast::apply(const View& operand, const Sizes& shape) {
  return operand.broadcast(shape);
}

SizedType Concat::infer(const Operands& in) const {
  require(in.size() != 0, "concat expects at least one operand");
  SizedType result = in[0];
  require_axis(result, axis);
  Size total = 0;
  for (const SizedType& operand : in.all()) {
    in.expect(operand.shape.size() == result.shape.size(), "operands of one rank");
    result.shape[axis] = operand.shape[axis];
    in.expect(operand == result, "operands that differ only along axis ", axis);
    total = checked_add(total, operand.shape[axis]);
  }
  result.shape[axis] = total;
  return result;
}

} // namespace sennit::graph
