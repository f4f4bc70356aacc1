// Small tensors, written and read as lists of numbers.
#pragma once

#include "evaluate/evaluate.hpp"
#include "evaluate/fold.hpp"
#include "graph/builder.hpp"
#include "graph/verify.hpp"

#include <numeric>

namespace sennit::graph {

using enum ElementType;
using Numbers = std::vector<double>;

inline Tensor tensor(ElementType element, const Shape& shape, const Numbers& numbers) {
  const Tensor result(element, {std::ssize(numbers)});
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    Scalar::from_double(element, numbers[i]).store(result.data(), i);
  }
  return result.reshaped(shape);
}

/// 1, 2, 3 and so on.
inline Tensor counting(const Shape& shape, ElementType element = f32) {
  Numbers numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 1);
  return tensor(element, shape, numbers);
}

inline Numbers numbers_of(const Tensor& tensor) {
  Numbers numbers(tensor.size());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = Scalar::load(tensor.element(), tensor.data(), i).to_double();
  }
  return numbers;
}

/// Builds a graph with one input, verifies it, and evaluates it.
inline Tensor run(const Tensor& input, const std::function<NodeId(Builder&, NodeId)>& build) {
  Builder builder{uncached_folder()};
  const Graph graph = builder.finish({build(builder, builder.input(input.type()))});
  verify(graph);
  return evaluate(graph, {input})[0];
}

inline NodeId plus(Builder& builder, NodeId a, NodeId b) {
  return builder.map("add", {a, b}, [](const kernel::Exprs& x) { return x[0] + x[1]; });
}

/// The element function of (x, y) that gives x * factor + y.
inline kernel::SharedFunction scale_and_add(double factor) {
  kernel::Builder function("scale_and_add");
  const kernel::Expr x = function.parameter({f32});
  const kernel::Expr y = function.parameter({f32});
  return std::make_shared<kernel::Function>(function.finish({x * factor + y}));
}

} // namespace sennit::graph
