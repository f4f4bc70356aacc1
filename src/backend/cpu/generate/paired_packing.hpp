// Scales packed weights for paired products, and adds what those need to know of them.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "backend/cpu/select/tile.hpp"

namespace sennit::cpu {

/// In words: the matrices, [step][output] each; a header for each; and the scale of each step.
struct PairedLayout {
  Size matrices;
  /// The steps that have weights. The others, up to `steps`, are padding.
  int64_t terms = 0;
  int64_t steps = 0;
  int64_t width = 0;
  /// Whether the kernel asks which rows are trusted.
  bool is_guarded = true;

  Size headers() const { return matrices * steps * width; }
  Size step_scales() const { return headers() + matrices * header_words(); }

  // Within a header.
  static int64_t corrections() { return 0; }
  int64_t output_scales() const { return width; }
  int64_t least_spread() const { return 2 * width; }
  int64_t header_words() const;
  /// With a vector to spare.
  Size words() const;
};

inline constexpr float least_channel_scale = 0x1p-20F;
/// The scales of a row and of an output must have a product in range.
inline constexpr float least_output_scale = 0x1p-50F;
/// Of a scaled weight. Any value is sound: see `least_spread`.
inline constexpr float small_weight = 0x1p-5F;

/// The least L1 norm over L2 norm of a row that an output trusts, from the L2 norms of its scaled
/// weights and of s, their shortfalls below `small_weight`. Cauchy and Schwarz give
///   sum |x| |w|  >=  small_weight * L1(x) - L2(s) * L2(x).
template <typename Number>
Number least_spread(Number norm, Number shortfall_norm) {
  // Rounding errors stay below 1e-3 of the sum of |x| |w| while that is at least this part of the
  // product of the two L2 norms.
  constexpr float least_overlap = 2e-3F;
  return (norm * least_overlap + shortfall_norm) * (1 / small_weight);
}

/// Every other pair gets a change of sign, or else the products of inputs of one sign would add up
/// to a large correction.
inline constexpr int64_t steps_per_sign_change = int64_t{2} * paired_steps;

/// `plain` packs the matrices, as many in each of its parts. `channel_of` maps a step to its
/// channel in the weights' profile.
Packing pack_paired(const Packing& plain, const PairedLayout& layout, const Weights& weights,
                    const std::function<int64_t(int64_t step)>& channel_of);

} // namespace sennit::cpu
