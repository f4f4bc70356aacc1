// Convolutions and matrix products in the one form that their kernels take.
#pragma once

#include "backend/common/port.hpp"
#include "backend/common/summation.hpp"

namespace sennit::backend {

/// A view of a constant root.
struct ConstantView {
  memory::RootId root = 0;
  View view;

  graph::Constant in(const memory::Root& constant) const {
    return {constant.contents, view, constant.identity};
  }
};

/// A matrix product is a pointwise convolution whose pixels are the rows of one matrix, and whose
/// weights are the other.
struct Problem {
  /// [batch..., channels, rows, columns], both.
  Port input;
  Port output;
  /// [batch..., outputs, channels of a group, rows, columns]
  memory::Storage weights;
  /// The last four axes of `weights`, if they are known now and the same for the whole batch.
  std::optional<ConstantView> constant_weights;
  /// If set, the weights are its codes, and `parameters` its scales and zero points, of rank 4 too.
  std::optional<graph::CompressedProduct> compressed;
  std::vector<ConstantView> parameters;
  graph::Window window;
  int64_t groups = 1;
  bool is_convolution = false;
  /// Each result must be a plain sum of its products.
  bool exact_sum = false;
  int64_t input_zero_point = 0;
  /// Those of the roots of their first pieces, which may be narrower than the tensors'.
  ElementType stored_input = ElementType::f32;
  ElementType stored_weights = ElementType::f32;

  size_t channel_axis() const { return input.shape().size() - 3; }
  size_t row_axis() const { return channel_axis() + 1; }
  size_t column_axis() const { return channel_axis() + 2; }
  Sizes batch() const { return {input.shape().begin(), input.shape().end() - 3}; }
  /// Of one group.
  Size channels() const { return input.shape()[channel_axis()] / groups; }
  Size outputs() const { return output.shape()[channel_axis()] / groups; }
  /// Of the output.
  Size rows() const { return output.shape()[row_axis()]; }
  Size columns() const { return output.shape()[column_axis()]; }
  int64_t taps() const { return window[0].taps * window[1].taps; }

  /// Of constant weights.
  Shape weights_shape() const { return constant_weights->view.shape(); }
  bool is_integer() const { return !compressed && !is_float(weights.type.element); }
  Summation summation() const {
    return is_integer() ? Summation() : Summation(ElementType::f32, channels() * taps());
  }
};

/// Whether an input or output lies along its columns rather than along its channels.
bool is_planar(const memory::Storage& storage);

/// For a convolution or a matrix product.
Problem make_problem(const graph::Node& node, const memory::Step& step,
                     const std::vector<memory::Root>& roots);

/// The two halves of a `SeparableConvolution`. The storage between them gives only a type.
struct SeparableProblem {
  Problem pointwise;
  Problem depthwise;

  SeparableProblem(const graph::Node& node, const memory::Step& step,
                   const std::vector<memory::Root>& roots);
};

} // namespace sennit::backend
