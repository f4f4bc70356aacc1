// Small helpers for the tests of kernel IR.
#pragma once

#include "kernel/ir.hpp"

#include <algorithm>
#include <random>

namespace sennit::kernel {

inline Scalar i32(int64_t value) {
  return Scalar::from_integer(ElementType::i32, value);
}

inline Scalar i64(int64_t value) {
  return Scalar::from_integer(ElementType::i64, value);
}

inline Scalar f32(double value) {
  return Scalar::from_double(ElementType::f32, value);
}

template <typename T>
Tensor tensor_of(ElementType element, const std::vector<T>& values) {
  Tensor tensor(element, {std::ssize(values)});
  std::ranges::copy(values, tensor.values<T>().begin());
  return tensor;
}

template <typename T>
std::vector<T> elements_of(const Tensor& tensor) {
  const std::span<T> values = tensor.values<T>();
  return {values.begin(), values.end()};
}

/// From -4 to 4, so that comparisons go both ways and operands are often 0, 1 or -1.
inline Tensor small_integers(std::mt19937& random, int64_t count) {
  Tensor tensor(ElementType::i32, {count});
  std::ranges::generate(tensor.values<int>(), [&] { return static_cast<int>(random() % 9) - 4; });
  return tensor;
}

inline int count_of(const Region& region, Op op) {
  int count = 0;
  for (const Block& block : region.blocks) {
    for (const Instruction& instruction : block.instructions) {
      count += instruction.op == op ? 1 : 0;
      for (const Region& inner : instruction.regions) {
        count += count_of(inner, op);
      }
    }
  }
  return count;
}

} // namespace sennit::kernel
