// Dense optical flow, from coarse to fine.
//
// At each level of a pyramid, a pixel takes whichever of a few vectors from the level above matches
// best. A median removes outliers, and steps of Lucas and Kanade's method add the fraction.
#pragma once

#include "graph/builder.hpp"

namespace sennit::ops {

struct FlowProblem {
  /// Brightness as f32[1 x rows x columns], from 0 to 255, as is `reference`.
  graph::NodeId input{};
  graph::NodeId reference{};
  /// The factor by which those were shrunk.
  int grid = 1;
  /// Of Lucas and Kanade's method, at each level.
  int iterations = 1;
  /// Like the resulting vectors.
  std::optional<graph::NodeId> hint;
};

struct Flow {
  /// f32[2 x rows x columns]: to the right and down, in pixels of the whole picture.
  graph::NodeId vectors{};
  /// f32[1 x rows x columns]: the sum of absolute differences over 5 x 5 pixels.
  graph::NodeId cost{};
};

/// Filters an axis by a triangle, and keeps one of every 2, 4 or 8 elements, as f32. A factor of
/// 1 changes nothing.
graph::NodeId shrunk(graph::Builder& builder, graph::NodeId tensor, size_t axis, int factor);

Flow estimate_flow(graph::Builder& builder, const FlowProblem& problem);

} // namespace sennit::ops
