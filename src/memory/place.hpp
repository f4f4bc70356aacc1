// Decides where every tensor lives, so that concats, splits and other views move nothing.
//
// Each operand of a concat gets the first of these that works:
//  1. In place: its producer stores into its region of the concat.
//  2. Read in pieces: the concat has no buffer, and its readers load from the operands' buffers.
//  3. Stored twice: the concat must be whole, and the producer writes both regions.
//  4. Copied, with the reason.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::memory {

struct PlacementOptions {
  bool in_place = true;
  bool blocked = false;
  /// If given, an output that appends to an input along an open axis has this many spare positions
  /// on that axis: see `runtime::Growth`.
  std::optional<Size> spare;
};

/// The steps and roots, without offsets in the arena yet.
Schedule place(const graph::Graph& graph, const PlacementOptions& options);

} // namespace sennit::memory
