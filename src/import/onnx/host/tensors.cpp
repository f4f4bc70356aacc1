#include "import/onnx/host/tensors.hpp"

#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::onnx::host {
namespace {

/// A size that is open cannot be learned without a round, and is taken to be 0.
Tensor stack_of_nothing(int64_t axis, const TensorInfo& declared) {
  Shape shape;
  for (const Dimension& dimension : declared.shape.value_or(std::vector<Dimension>())) {
    shape.push_back(dimension.size.value_or(0));
  }
  shape.insert(shape.begin() + resolve_axis(axis, shape.size() + 1), 0);
  return {declared.element, shape};
}

} // namespace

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
  return graph::Constant{tensor, View::dense(tensor.shape()).transposed(order), {}}.dense();
}

Tensor sliced(const Tensor& tensor, int64_t start, int64_t count) {
  TensorType type = tensor.type();
  require(!type.shape.empty() && start + count <= type.shape[0], type, " has no item ",
          start + count - 1);
  type.shape[0] = 1;
  std::byte* first = tensor.data() + start * type.bytes();
  type.shape[0] = count;
  return Tensor::borrow(std::move(type), first, std::make_shared<Tensor>(tensor));
}

Tensor picked(const Tensor& tensor, int64_t position) {
  const Tensor item = sliced(tensor, position, 1);
  return item.reshaped({item.shape().begin() + 1, item.shape().end()});
}

Tensor taken(const Tensor& tensor, size_t axis, const Positions& positions) {
  Shape shape = tensor.shape();
  const int64_t extent = std::exchange(shape[axis], std::ssize(positions));
  Tensor result(tensor.element(), shape);
  if (result.size() == 0) {
    return result;
  }
  const size_t bytes = count_of(shape, axis + 1, shape.size()) * size_of(tensor.element());
  std::byte* next = result.data();
  for (int64_t outer = 0, count = count_of(shape, 0, axis); outer < count; ++outer) {
    for (const int64_t position : positions) {
      next = std::copy_n(tensor.data() + (outer * extent + position) * bytes, bytes, next);
    }
  }
  return result;
}

Tensor stack(const Tensors& parts, int64_t axis, const TensorInfo& declared) {
  if (parts.empty()) {
    return stack_of_nothing(axis, declared);
  }
  const TensorType& type = parts.front().type();
  const size_t bytes = type.bytes();
  const Tensor result(type.element, joined({std::ssize(parts)}, type.shape));
  std::byte* next = result.data();
  for (const Tensor& part : parts) {
    require(part.type() == type, "'", declared.name, "' is ", type, " in one round, and ",
            part.type(), " in another");
    next = std::copy_n(part.data(), bytes, next);
  }
  return moved_axis(result, 0, resolve_axis(axis, type.shape.size() + 1));
}

} // namespace sennit::import::onnx::host
