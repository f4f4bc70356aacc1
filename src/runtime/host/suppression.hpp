// Non-maximum suppression.
#pragma once

#include "runtime/host/tensors.hpp"
#include <sennit/tensor.hpp>

namespace sennit::runtime {

struct Suppression {
  /// Whether a box is its centre and size, rather than two opposite corners.
  bool is_centered = false;
  int64_t most_per_class = 0;
  /// A box goes if its intersection over union with a better one that stays is above this.
  float most_overlap = 0;
  /// Only scores above it count.
  std::optional<float> score_threshold;
};

/// From f32 boxes [batch, count, 4] and scores [batch, classes, count], the image, class and number
/// of each box that stays, as [kept, 3]. Of equal scores, the first is the better.
Tensor suppress(const Tensor& boxes, const Tensor& scores, const Suppression& options);

} // namespace sennit::runtime
