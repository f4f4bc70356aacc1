// Chooses the register tile of a product whose operands come straight from buffers.
#pragma once

#include "backend/vulkan/select/arithmetic.hpp"
#include "base/fields.hpp"

namespace sennit::vulkan {

struct DirectChoice {
  Arithmetic arithmetic;
  /// An invocation's tile: neighbouring pixels of a row, by a panel of whole quads of outputs.
  int64_t strip = 1;
  int64_t outputs = quad;
  /// What one round of its inner loop takes: taps of a row, and words of channels. Only without
  /// shares can words be left over.
  int64_t taps = 1;
  int words = 1;
  /// A workgroup: its strips, its panels, and the invocations that share the channels of one tile.
  int64_t strip_lanes = 1;
  int64_t panel_lanes = 1;
  int64_t shares = 1;
  SENNIT_FIELDS(arithmetic, strip, outputs, taps, words, strip_lanes, panel_lanes, shares)
};

/// At least one, and the best first.
std::vector<DirectChoice> rank_direct(const Problem& problem, const Settings& settings);

} // namespace sennit::vulkan
