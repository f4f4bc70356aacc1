// Chooses the strips of pools and depthwise convolutions.
#pragma once

#include "backend/vulkan/select/settings.hpp"

namespace sennit::vulkan {

struct WindowChoice {
  /// Whether invocations go along the columns, with one channel each, rather than the channels.
  bool is_planar = false;
  /// The neighbouring outputs of one invocation.
  int64_t strip = 1;
  /// Of a row, in one round of its inner loop.
  int64_t taps = 1;
};

/// The most taps, up to `most`, that divide the axis's.
int64_t unrolled_taps(const graph::WindowAxis& axis, int64_t most);

bool is_depthwise(const Problem& problem);

WindowChoice choose_window(const graph::WindowAxis& columns, const memory::Storage& input,
                           const Sizes& output);

} // namespace sennit::vulkan
