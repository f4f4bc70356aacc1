// The matrices of Winograd's minimal filtering, along one axis.
#pragma once

#include "base/arithmetic.hpp"
#include "base/hasher.hpp"

#include <ostream>
#include <vector>

namespace sennit::cpu {

/// By rows.
using Matrix = std::vector<std::vector<double>>;

/// Several neighbouring outputs of a filter g over inputs d are `output` x ((`filter` x g) *
/// (`input` x d)), with * taken element by element. That takes one product for each input, not
/// one for each output and tap.
struct Transform {
  Matrix input;
  Matrix filter;
  Matrix output;

  int64_t outputs() const { return std::ssize(output); }
  /// The number of products, and of inputs.
  int64_t size() const { return std::ssize(input); }
  /// The most by which the rounding of the products magnifies an input's error in any output, if
  /// the errors are independent. The plain method has 1.
  double error_growth() const;
};

// For a given window, the numbers of outputs and of products decide the matrices.
inline void hash(Hasher& hasher, const Transform& transform) {
  hasher(transform.outputs(), transform.size());
}

inline std::ostream& operator<<(std::ostream& out, const Transform& transform) {
  return out << transform.outputs() << "_of_" << transform.size();
}

/// Whether `make_transform` knows enough interpolation points that keep f32 accurate.
bool has_transform(int64_t outputs, int64_t taps, int64_t stride);

/// A strided filter is a sum of plain ones, one for each phase of the input.
Transform make_transform(int64_t outputs, int64_t taps, int64_t stride);

} // namespace sennit::cpu
