// Tells from the values of a convolution's weights whether Winograd's method may serve it, and
// paired products.
//
// That method errs in proportion to all that a patch holds, and an output may err only in
// proportion to the sum of |x| |w| over its own window. The kernel compares the two for each patch,
// from the inputs alone. That is sound only if no output is blind to a part of its window.
#pragma once

#include "graph/graph.hpp"

#include <cmath>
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

/// From a few outputs alone, since paired products are guarded output by output. Nothing if most
/// rows would fail that guard, because these weights are whole numbers or sparse.
std::optional<FilterProfile> sample_filters(const graph::Constant& weights);

/// Of i8: whether all lie within -64 and 64.
bool has_small_weights(const graph::Constant& weights);

/// Multiples of 1/256 count as whole, since their sums are as exact.
inline constexpr float whole_grains = 256;

inline float distance_from_whole(float weight) {
  constexpr float no_fraction = 0x1.8p23F;
  const float scaled = weight * whole_grains;
  return std::abs(scaled - ((scaled + no_fraction) - no_fraction));
}

} // namespace sennit::cpu
