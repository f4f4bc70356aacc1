// Holds a tensor's type against what a model declares for it.
#pragma once

#include <sennit/reports.hpp>

#include <algorithm>

namespace sennit {

inline bool fits(const TensorInfo& declared, const TensorType& given) {
  const auto allows = [](const Dimension& dimension, std::int64_t size) {
    return size >= 0 && dimension.size.value_or(size) == size;
  };
  return declared.element == given.element &&
         (!declared.shape || std::ranges::equal(*declared.shape, given.shape, allows));
}

} // namespace sennit
