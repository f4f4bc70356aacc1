// Carries a division into tasks over from the typical shape to all the shapes of its class.
#pragma once

#include "base/arithmetic.hpp"
#include "base/size.hpp"

namespace sennit::cpu {

struct Parts {
  Size count = 1;
  /// No part is longer.
  int64_t longest = 1;
};

/// Of `extent`, in multiples of `grain`, given how many parts suit its typical value. Many parts
/// keep their length, which suits the cache. Few keep their number, which suits the threads, until
/// they are twice as long.
inline Parts spread_parts(Size extent, int64_t grain, int64_t typical_count, int threads) {
  const Size grains = divide_up(extent, grain);
  const int64_t each = divide_up(divide_up(extent.typical(), grain), typical_count);
  if (!extent.is_open()) {
    return {typical_count, each * grain};
  }
  if (typical_count > 2 * int64_t{threads}) {
    return {divide_up(grains, each), each * grain};
  }
  return {typical_count * divide_up(grains, 2 * each * typical_count), 2 * each * grain};
}

} // namespace sennit::cpu
