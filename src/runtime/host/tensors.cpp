#include "runtime/host/tensors.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/view.hpp"

#include <algorithm>
#include <utility>

namespace sennit::runtime {

Tensor list_of(const Positions& values) {
  Tensor list(ElementType::i64, {std::ssize(values)});
  std::ranges::copy(values, list.values<int64_t>().begin());
  return list;
}

Tensor moved_axis(const Tensor& tensor, size_t from, size_t to) {
  Axes order = identity_order(tensor.shape().size());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  if (tensor.size() == 0) {
    return {tensor.element(), permuted(tensor.shape(), order)};
  }
  return from == to ? tensor : gather_view(tensor, View::dense(tensor.shape()).transposed(order));
}

Tensor picked(const Tensor& tensor, int64_t position) {
  const Shape& shape = tensor.shape();
  require(!shape.empty() && position < shape[0], tensor.type(), " has no item ", position);
  TensorType type{tensor.element(), part_of(shape, 1, shape.size())};
  std::byte* first = tensor.data() + position * type.bytes();
  return Tensor::borrow(std::move(type), first, std::make_shared<Tensor>(tensor));
}

Tensor taken(const Tensor& tensor, size_t axis, const Positions& positions) {
  Shape shape = tensor.shape();
  const int64_t extent = std::exchange(shape[axis], std::ssize(positions));
  Tensor result(tensor.element(), shape);
  if (result.size() == 0) {
    return result;
  }
  const size_t bytes =
      element_count(part_of(shape, axis + 1, shape.size())) * size_of(tensor.element());
  std::byte* next = result.data();
  for (int64_t outer = 0, count = element_count(part_of(shape, 0, axis)); outer < count; ++outer) {
    for (const int64_t position : positions) {
      next = std::copy_n(tensor.data() + (outer * extent + position) * bytes, bytes, next);
    }
  }
  return result;
}

Tensor stack(const Tensors& parts, const LoopOutput& output) {
  const TensorType& type = parts.empty() ? output.declared : parts.front().type();
  const size_t bytes = type.bytes();
  Tensor result(type.element, joined({std::ssize(parts)}, type.shape));
  std::byte* next = result.data();
  for (const Tensor& part : parts) {
    output.require_same(type, part.type());
    next = std::copy_n(part.data(), bytes, next);
  }
  return result;
}

void LoopOutput::require_same(const TensorType& first, const TensorType& later) const {
  require(first == later, "'", name, "' is ", first, " in one round, and ", later, " in another");
}

void require_condition(const TensorType& type) {
  require(type.element == ElementType::boolean && element_count(type.shape) == 1,
          "the condition is ", type, ", expected one boolean");
}

bool is_true(const Tensor& condition) {
  require_condition(condition.type());
  return *condition.data() != std::byte{0};
}

std::vector<TensorType> types_of(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  std::ranges::transform(tensors, std::back_inserter(types), &Tensor::type);
  return types;
}

} // namespace sennit::runtime
