// Tells from the values of a convolution's weights whether Winograd's method may serve it.
//
// That method errs in proportion to all that a patch holds, and an output may err only in
// proportion to the sum of |x| |w| over its own window. The kernel compares the two for each patch,
// from the inputs alone. That is sound only if no output is blind to a part of its window.
#pragma once

#include "graph/graph.hpp"

#include <optional>

namespace sennit::cpu {

struct FilterProfile {
  /// By input channel, its largest filter, with all outputs scaled to like size. At most 1.
  std::vector<float> channel_scales;
  /// How many times a typical filter is smaller than that.
  float spread = 1;
};

/// Nothing for weights that need plain sums: those of masks and counts, which are whole numbers or
/// of one sign, and those that are sparse, extreme or not finite. Outputs and channels whose
/// weights are all zero are no obstacle.
std::optional<FilterProfile> profile_filters(const graph::Constant& weights);

} // namespace sennit::cpu
