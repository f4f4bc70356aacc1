// Gathers and resizes in the one form that their kernels take.
#pragma once

#include "backend/common/expressions.hpp"
#include "backend/common/port.hpp"

namespace sennit::backend {

/// The result's axes are the data's, with those of the indices in place of one.
class GatherPorts {
public:
  /// Puts `leading` axes of extent 1 in front, so that a sweep has those whatever the rank.
  GatherPorts(const graph::Node& node, const memory::Step& step, size_t leading);

  Port data;
  memory::Storage indices;
  Port result;

  /// Of the data's axis that is looked up.
  Size extent() const { return data.shape()[first_]; }
  /// For an axis of the result, the one of the indices or else of the data that moves with it.
  std::optional<size_t> index_axis(size_t axis) const;
  std::optional<size_t> data_axis(size_t axis) const;

  // These two take the coordinates of a result.
  Exprs index_at(const Exprs& at) const { return part_of(at, first_, first_ + indices.rank()); }
  Exprs data_at(const Exprs& at, Expr index) const;
  /// As the primitive defines it for an index that is negative or out of range.
  static Expr bounded(Expr index, Expr extent) { return clamped(wrapped(index, extent), extent); }

private:
  size_t first_;
};

/// The tables of a resize along its rows, axis 2, or its columns, axis 3.
struct ResizeTables {
  ResizeTables(const graph::Node& node, const memory::Step& step, size_t axis);

  memory::Storage indices;
  /// Absent if each output picks one input.
  std::optional<memory::Storage> weights;

  Size taps() const { return indices.shape()[1]; }
};

} // namespace sennit::backend
