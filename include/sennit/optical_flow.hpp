// A built-in model that estimates how each part of a picture has moved.
#pragma once

#include <sennit/sennit.hpp>

namespace sennit {

struct OpticalFlowOptions {
  enum class Quality { fast, medium, best };

  /// Each vector stands for a square of `grid` x `grid` pixels: 1, 2, 4 or 8.
  int grid = 4;
  Quality quality = Quality::medium;
  /// Whether the pictures are u32[rows x columns x 1] in the format B10G11R11_UFLOAT_PACK32, with
  /// values from 0 to 1. Otherwise they are u8[rows x columns x channels]: grey, or three colours
  /// with green in the middle, and perhaps alpha.
  bool has_packed_floats = false;
  /// Adds the input "hint", of the flow's type: vectors that are worth trying.
  bool takes_hint = false;
  /// Adds the output "cost", as u16 with one channel: higher where a vector matches worse.
  bool gives_cost = false;
};

/// Takes the pictures "input" and "reference". Gives "flow", as f16[rows x columns x 2] with a row
/// and a column for each square: how many pixels to the right and down that part of the input lies
/// in the reference.
SENNIT_API Model optical_flow(const OpticalFlowOptions& options);

} // namespace sennit
