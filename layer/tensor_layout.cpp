#include "tensor_layout.hpp"

#include "base/error.hpp"
#include "newer_vulkan.hpp"

#include <algorithm>

namespace sennit::layer {

std::optional<ElementType> element_of(VkFormat format) {
  using enum ElementType;
  static constexpr std::pair<VkFormat, ElementType> formats[]{
      {VK_FORMAT_R8_BOOL_ARM, boolean},
      {VK_FORMAT_R8_SINT, i8},
      {VK_FORMAT_R8_SNORM, i8},
      {VK_FORMAT_R8_UINT, u8},
      {VK_FORMAT_R8_UNORM, u8},
      {VK_FORMAT_R16_SINT, i16},
      {VK_FORMAT_R16_SNORM, i16},
      {VK_FORMAT_R16_UINT, u16},
      {VK_FORMAT_R16_UNORM, u16},
      {VK_FORMAT_R32_SINT, i32},
      {VK_FORMAT_R32_UINT, u32},
      {VK_FORMAT_R64_SINT, i64},
      {VK_FORMAT_R64_UINT, u64},
      {VK_FORMAT_R16_SFLOAT, f16},
      {VK_FORMAT_R32_SFLOAT, f32},
      {VK_FORMAT_R64_SFLOAT, f64},
      {VK_FORMAT_R16_SFLOAT_FPENCODING_BFLOAT16_ARM, bf16},
      {VK_FORMAT_R8_SFLOAT_FPENCODING_FLOAT8E4M3_ARM, f8e4m3},
      {VK_FORMAT_R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM, f8e5m2},
  };
  const auto* found = std::ranges::find(formats, format, &std::pair<VkFormat, ElementType>::first);
  return found != std::end(formats) ? std::optional(found->second) : std::nullopt;
}

bool is_tensor_only(VkFormat format) {
  return format >= VK_FORMAT_R8_BOOL_ARM && format <= VK_FORMAT_R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM;
}

TensorLayout TensorLayout::packed(const TensorType& type) {
  TensorLayout layout{type, type.shape};
  auto stride = static_cast<int64_t>(size_of(type.element));
  for (size_t axis = type.shape.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride = checked_multiply(stride, type.shape[axis]);
  }
  return layout;
}

TensorLayout TensorLayout::of(const VkTensorDescriptionARM& description) {
  const std::optional<ElementType> element = element_of(description.format);
  if (!element) {
    fail_unsupported("a tensor cannot have the format ", description.format);
  }
  const uint32_t rank = description.dimensionCount;
  require(rank >= 1 && rank <= greatest_rank && description.pDimensions != nullptr, "a tensor has ",
          rank, " dimensions, expected 1 to ", greatest_rank);
  const TensorType type{*element, {description.pDimensions, description.pDimensions + rank}};
  require(std::ranges::min(type.shape) > 0, "the tensor ", type, " has no elements");

  TensorLayout layout = packed(type);
  if (description.pStrides != nullptr) {
    layout.strides.assign(description.pStrides, description.pStrides + rank);
  }
  const auto element_bytes = static_cast<int64_t>(size_of(*element));
  int64_t inner_bytes = element_bytes;
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t stride = layout.strides[axis];
    require(stride >= inner_bytes && stride % element_bytes == 0, "axis ", axis, " of the tensor ",
            type, " has the stride ", stride, ", expected a multiple of ", element_bytes,
            " that is at least ", inner_bytes);
    inner_bytes = checked_multiply(stride, type.shape[axis]);
  }
  if (inner_bytes > most_tensor_bytes) {
    fail_unsupported("the tensor ", type, " takes ", inner_bytes, " bytes, expected at most ",
                     most_tensor_bytes);
  }
  return layout;
}

bool TensorLayout::is_packed() const {
  const TensorLayout dense = packed(type);
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (type.shape[axis] > 1 && strides[axis] != dense.strides[axis]) {
      return false;
    }
  }
  return true;
}

std::vector<VkBufferCopy> list_runs(const TensorLayout& from, const TensorLayout& to) {
  const Shape& shape = from.type.shape;
  auto run = static_cast<int64_t>(size_of(from.type.element));
  size_t outer = shape.size();
  while (outer > 0 && (shape[outer - 1] == 1 ||
                       (from.strides[outer - 1] == run && to.strides[outer - 1] == run))) {
    run *= shape[--outer];
  }
  std::vector<VkBufferCopy> runs{{0, 0, static_cast<VkDeviceSize>(run)}};
  while (outer-- > 0) {
    const size_t inner_count = runs.size();
    for (int64_t index = 1; index < shape[outer]; ++index) {
      for (size_t i = 0; i < inner_count; ++i) {
        runs.push_back({runs[i].srcOffset + index * from.strides[outer],
                        runs[i].dstOffset + index * to.strides[outer], runs[i].size});
      }
    }
  }
  return runs;
}

} // namespace sennit::layer
