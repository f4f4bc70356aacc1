#include "support/surroundings.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

Axes moved_last(size_t rank, size_t axis) {
  Axes order = identity_order(rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

} // namespace

NodeId Surroundings::operand(const Shape& shape, ElementType element) {
  const TensorType type{element, shape};
  const size_t axis = random_.below(shape.size());
  switch (random_.below(11)) {
  case 0:
  case 1:
    return transposed_input(type, moved_last(shape.size(), std::min<size_t>(1, shape.size() - 1)));
  case 2:
    return transposed_input(type, random_.permutation(shape.size()));
  case 3:
    return strided_input(type, axis);
  case 4:
    return factored_input(type, axis);
  case 5:
    return pieces(type, axis);
  case 6:
    return repeated(type, axis);
  case 7:
    return element == f32 ? stored(input(type)) : input(type);
  case 8:
    if (element == f32) {
      const NodeId inner = operand(shape);
      return sigmoid(times(inner, repeated(type, axis)));
    }
    return input(type);
  default:
    return input(type);
  }
}

Graph Surroundings::deliver(NodeId result) {
  const TensorType given = type(result);
  const size_t axis = random_.below(given.shape.size());
  const int64_t extent = given.shape[axis];
  const auto turned = [&] { return transpose(result, random_.permutation(given.shape.size())); };
  switch (random_.below(9)) {
  case 0:
    return finish({transpose(result, moved_last(given.shape.size(), axis))});
  case 1:
    return finish({result, turned()});
  case 2:
    return finish({slice(result, axis, extent / 3, divide_up(extent, 2))});
  case 3:
    return finish({concat({input(given), result}, axis)});
  case 4:
  case 5:
    return given.element == f32 ? deliver(plus(leaky(result), operand(given.shape)))
                                : finish({turned()});
  case 6:
    return finish({given.element == f32 ? stored(result) : result});
  default:
    return finish({result});
  }
}

NodeId Surroundings::transposed_input(const TensorType& type, const Axes& order) {
  return transpose(input({type.element, permuted(type.shape, order)}), inverse(order));
}

NodeId Surroundings::strided_input(TensorType type, size_t axis) {
  const int64_t count = type.shape[axis];
  const int64_t step = random_.pick({1, 2, -1});
  type.shape[axis] = count * std::abs(step) + 1;
  return slice(transposed_input(type, moved_last(type.shape.size(), random_.below(axis + 1))), axis,
               step > 0 ? 1 : count, count, step);
}

NodeId Surroundings::factored_input(const TensorType& type, size_t axis) {
  int64_t inner = random_.pick({2, 4, 16});
  while (type.shape[axis] % inner != 0) {
    --inner;
  }
  Shape factored = type.shape;
  factored[axis] /= inner;
  factored.insert(factored.begin() + axis + 1, inner);
  return reshape(transposed_input({type.element, factored}, moved_last(factored.size(), axis + 1)),
                 type.shape);
}

NodeId Surroundings::pieces(TensorType type, size_t axis) {
  const int64_t extent = type.shape[axis];
  if (extent == 1) {
    return input(type);
  }
  type.shape[axis] = random_.between(1, extent - 1);
  const NodeId first = operand(type.shape, type.element);
  type.shape[axis] = extent - type.shape[axis];
  return concat({first, operand(type.shape, type.element)}, axis);
}

NodeId Surroundings::repeated(const TensorType& type, size_t axis) {
  TensorType narrow = type;
  narrow.shape[axis] = 1;
  return broadcast(input(narrow), type.shape);
}

NodeId Surroundings::stored(NodeId x) {
  return shape(x).size() == 4 ? max_pool(x, 2) : x;
}

CompileOptions random_options(Random& random) {
  return {.threads = static_cast<int>(random.between(1, 2)),
          .target = random.pick(runnable_targets()),
          .layout = random.one_in(4) ? Layout::blocked16 : Layout::channels_last};
}

} // namespace sennit::test
