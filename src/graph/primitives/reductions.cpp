#include "graph/primitives/reductions.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

bool is_reducible(ElementType element) {
  return element == ElementType::f32 || element == ElementType::f64 || is_integer(element);
}

SizedType along_f32_axis(const Operands& in, size_t axis) {
  SizedType result = in.only_with_axis(axis);
  in.support(in.is_f32(0));
  return result;
}

} // namespace

Scalar identity_of(Reducer reducer, ElementType element) {
  switch (reducer) {
  case Reducer::minimum:
    return highest(element);
  case Reducer::maximum:
    return lowest(element);
  default:
    return Scalar::from_integer(element, reducer == Reducer::product ? 1 : 0);
  }
}

SizedType after_window(const Operands& in, const Window& window) {
  SizedType result = in[0];
  in.expect(result.shape.size() == 4 && window.size() == 2,
            "an input of rank 4 and a window of 2 axes");
  result.shape[2] = output_extent(window[0], result.shape[2]);
  result.shape[3] = output_extent(window[1], result.shape[3]);
  return result;
}

SizedType Pool::infer(const Operands& in) const {
  in.expect_count(1);
  in.support(is_reducible(in[0].element));
  return after_window(in, window);
}

SizedType Reduce::infer(const Operands& in) const {
  SizedType result = in.only_with_axis(axis);
  in.support(is_reducible(result.element));
  result.shape[axis] = 1;
  return result;
}

SizedType Softmax::infer(const Operands& in) const {
  return along_f32_axis(in, axis);
}

SizedType Normalize::infer(const Operands& in) const {
  return along_f32_axis(in, axis);
}

SizedType PartialSort::infer(const Operands& in) const {
  SizedType result = in.only_with_axis(0);
  in.support(is_integer(result.element));
  in.expect(count > 0 && count <= result.shape.back(), "a last axis of at least ", count,
            " elements");
  result.shape.back() = count;
  return {ElementType::i64, result.shape};
}

} // namespace sennit::graph
