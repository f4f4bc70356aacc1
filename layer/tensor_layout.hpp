// Where a tensor's elements lie in its memory.
#pragma once

#include "base/arithmetic.hpp"

#include <sennit/tensor.hpp>

#include <vulkan/vulkan_core.h>

namespace sennit::layer {

inline constexpr uint32_t greatest_rank = 8;
/// Shaders compute with signed 32-bit offsets.
inline constexpr int64_t most_tensor_bytes = (int64_t{1} << 31) - 4;

/// Absent for a format that tensors cannot have.
std::optional<ElementType> element_of(VkFormat format);
/// Whether only VK_ARM_tensors defines the format.
bool is_tensor_only(VkFormat format);

struct TensorLayout {
  static TensorLayout packed(const TensorType& type);
  /// Optimal tiling is packed. Throws if the description breaks a rule or a limit.
  static TensorLayout of(const VkTensorDescriptionARM& description);

  /// Whether the elements lie in row-major order without gaps.
  bool is_packed() const;
  /// With the gaps.
  int64_t bytes() const { return type.shape.front() * strides.front(); }

  TensorType type;
  /// In bytes.
  std::vector<int64_t> strides;
};

/// The contiguous runs that copy a tensor to one of the same element size, and of its shape or
/// more.
std::vector<VkBufferCopy> list_runs(const TensorLayout& from, const TensorLayout& to);

} // namespace sennit::layer
