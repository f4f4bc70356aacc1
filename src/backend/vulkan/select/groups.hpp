// The sizes of workgroups and of dispatches.
#pragma once

#include "runtime/vulkan/target.hpp"

#include <bit>

namespace sennit::vulkan {

/// About as many invocations as keep a GPU of middling size busy, which Vulkan does not tell; and
/// so few that it pays to divide their work at some cost.
inline constexpr int64_t busy_invocations = 16384;
inline constexpr int64_t few_invocations = 1024;

/// Two of the widest common subgroups, which every device allows.
inline int64_t usual_group(const Target& target) {
  return std::min<int64_t>(128, target.largest_group());
}

/// The power of two that covers `count`, or else the largest up to `most`.
inline int64_t lanes_for(int64_t count, int64_t most) {
  return std::min<int64_t>(std::bit_ceil<uint64_t>(count), std::bit_floor<uint64_t>(most));
}

} // namespace sennit::vulkan
