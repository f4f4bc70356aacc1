// Finds the elements that broadcast views repeat, so that each is computed or printed only once.
#pragma once

#include "base/view.hpp"

namespace sennit::graph {

/// For a bias of 3 channels, broadcast to [2x3x4x4] and then reshaped to [2x48], `digits` is
/// [2x3x16] and `distinct` is [1x3x1].
struct Repeats {
  Sizes shape;
  /// `shape`, with each axis split where the views' factors meet.
  Sizes digits;
  /// `digits`, with 1 wherever all the views stand still.
  Sizes distinct;

  /// All the views have `shape`.
  static Repeats of(const std::vector<View>& views, const Sizes& shape);

  /// The elements of one of the views without the repeats, in the shape `distinct`.
  View removed_from(const View& view) const;
  /// A view of `shape` that repeats a dense tensor of the shape `distinct`. Fails unless `digits`
  /// splits `shape`.
  std::optional<View> restored() const;
};

} // namespace sennit::graph
