// Rearranging whole tensors, for the operators that run on the host between two stages.
#pragma once

#include "base/counted_vector.hpp"
#include "base/fields.hpp"

#include <sennit/reports.hpp>
#include <sennit/tensor.hpp>

namespace sennit::runtime {

using Tensors = std::vector<Tensor>;
using Positions = CountedVector<int64_t>;

Tensor list_of(const Positions& values);
/// It may share the tensor's elements.
Tensor moved_axis(const Tensor& tensor, size_t from, size_t to);
/// One position of the first axis, without that axis. It shares the tensor's elements.
Tensor picked(const Tensor& tensor, int64_t position);
/// The positions must lie within the axis.
Tensor taken(const Tensor& tensor, size_t axis, const Positions& positions);
/// An output of a loop's body that is collected over the rounds.
struct LoopOutput {
  std::string name;
  /// Its type if there is no round to tell it.
  TensorType declared;
  SENNIT_FIELDS(name, declared)

  /// Every round must give the same type.
  void require_same(const TensorType& first, const TensorType& later) const;
};

/// Along a new first axis.
Tensor stack(const Tensors& parts, const LoopOutput& output);

/// A condition is one boolean, of any rank.
void require_condition(const TensorType& type);
bool is_true(const Tensor& condition);

std::vector<TensorType> types_of(std::span<const Tensor> tensors);

} // namespace sennit::runtime
