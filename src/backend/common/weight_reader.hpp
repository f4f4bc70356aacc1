// Reads constant weights for packing.
#pragma once

#include "graph/graph.hpp"
#include <array>
#include <optional>

namespace sennit::backend {

/// For weights [outputs, channels, rows, columns] of any view, and any type that f32 holds.
class WeightReader {
public:
  WeightReader(const graph::Constant& weights, int64_t first_output, int64_t output_count);

  /// One weight of each output.
  void read(int64_t channel, int64_t row, int64_t column, float* values) const;

private:
  const graph::Constant& weights_;
  std::vector<int64_t> outputs_;
  bool are_neighbours_ = false;
  /// By axis, if it has a plain stride.
  std::array<std::optional<int64_t>, 4> steps_;
};

} // namespace sennit::backend
