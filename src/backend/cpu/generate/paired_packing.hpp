// Scales packed weights for paired products, and adds what those need to know of them.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

namespace sennit::cpu {

/// In words: the matrices, [step][output] each; a header for each; and the scale of each step.
struct PairedLayout {
  int64_t matrices = 0;
  /// The steps that have weights. The others, up to `steps`, are padding.
  int64_t terms = 0;
  int64_t steps = 0;
  int64_t width = 0;
  /// Whether the kernel asks which rows are trusted.
  bool is_guarded = true;

  int64_t headers() const { return matrices * steps * width; }
  int64_t step_scales() const { return headers() + matrices * header_words(); }

  // Within a header.
  static int64_t corrections() { return 0; }
  int64_t output_scales() const { return width; }
  int64_t least_spread() const { return 2 * width; }
  int64_t header_words() const;
};

/// `plain` packs the matrices, as many in each of its parts. `channel_of` maps a step to its
/// channel in the weights' profile.
Packing pack_paired(const Packing& plain, const PairedLayout& layout, const Weights& weights,
                    const std::function<int64_t(int64_t step)>& channel_of);

} // namespace sennit::cpu
