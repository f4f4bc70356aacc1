// Chooses how the rows of a reduction, a softmax or a normalization are shared out.
#pragma once

#include "backend/vulkan/select/settings.hpp"

namespace sennit::vulkan {

struct RowChoice {
  /// The invocations that share a row: one, or a workgroup whose size is a power of two.
  int64_t team = 1;
  /// The neighbours that each loads at once. Only a team of one can have some left over.
  int run = 1;
};

/// The rows lie along the input's last axis.
RowChoice choose_rows(const memory::Storage& input, const Target& target);

} // namespace sennit::vulkan
