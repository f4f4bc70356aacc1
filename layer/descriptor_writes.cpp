// Turns writes of tensors into writes of their records, and templates into plain writes.
#include "descriptors.hpp"
#include "images.hpp"
#include "tensors.hpp"

#include <cstring>

namespace sennit::layer {
namespace {

enum class Payload { image, texel_buffer, buffer, bytes, acceleration_structure, tensor, other };

Payload payload_of(VkDescriptorType type) {
  switch (type) {
  case VK_DESCRIPTOR_TYPE_SAMPLER:
  case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
  case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
  case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
  case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT:
    return Payload::image;
  case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
  case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
    return Payload::texel_buffer;
  case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
  case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
  case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
  case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC:
    return Payload::buffer;
  case VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK:
    return Payload::bytes;
  case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR:
    return Payload::acceleration_structure;
  case VK_DESCRIPTOR_TYPE_TENSOR_ARM:
    return Payload::tensor;
  default:
    return Payload::other;
  }
}

template <typename Structure>
const Structure& require_in(const VkWriteDescriptorSet& write) {
  const auto* const found = find_in<Structure>(write.pNext);
  require(found != nullptr, "the write to binding ", write.dstBinding,
          " lacks the structure that holds its descriptors");
  return *found;
}

const void* descriptors_of(const VkWriteDescriptorSet& write) {
  switch (payload_of(write.descriptorType)) {
  case Payload::image:
    return write.pImageInfo;
  case Payload::texel_buffer:
    return write.pTexelBufferView;
  case Payload::buffer:
    return write.pBufferInfo;
  case Payload::bytes:
    return require_in<VkWriteDescriptorSetInlineUniformBlock>(write).pData;
  case Payload::acceleration_structure:
    return require_in<VkWriteDescriptorSetAccelerationStructureKHR>(write).pAccelerationStructures;
  case Payload::tensor:
    return require_in<VkWriteDescriptorSetTensorARM>(write).pTensorViews;
  case Payload::other:
    break;
  }
  return nullptr;
}

/// Copies the descriptors of one write into a packed array.
struct Gatherer {
  template <typename Item>
  Item* gather() const {
    Item* const items = copies.make<Item>(count);
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(&items[i], data + i * stride.value_or(sizeof(Item)), sizeof(Item));
    }
    return items;
  }

  template <typename Structure, typename Item>
  const Structure* wrap(const Item* items) const {
    const Structure link{type_of<Structure>, nullptr, count, items};
    return copies.keep(&link);
  }

  Copies& copies;
  const std::byte* data;
  uint32_t count;
  std::optional<size_t> stride;
};

} // namespace

DescriptorWrites::DescriptorWrites(const Device& device,
                                   std::span<const VkWriteDescriptorSet> writes) {
  for (const VkWriteDescriptorSet& write : writes) {
    if (payload_of(write.descriptorType) == Payload::other) {
      writes_.push_back(write);
      is_self_contained_ = false;
    } else {
      add(device, write, descriptors_of(write), std::nullopt);
    }
  }
}

DescriptorWrites::DescriptorWrites(const Device& device, const UpdateTemplate& pattern,
                                   VkDescriptorSet set, const void* data) {
  for (const VkDescriptorUpdateTemplateEntry& entry : pattern.entries) {
    add(device,
        {type_of<VkWriteDescriptorSet>, nullptr, set, entry.dstBinding, entry.dstArrayElement,
         entry.descriptorCount, entry.descriptorType},
        static_cast<const std::byte*>(data) + entry.offset, entry.stride);
  }
}

void DescriptorWrites::add(const Device& device, VkWriteDescriptorSet write, const void* data,
                           std::optional<size_t> stride) {
  const uint32_t count = write.descriptorCount;
  const Gatherer source{copies_, static_cast<const std::byte*>(data), count, stride};
  write.pNext = nullptr;
  switch (payload_of(write.descriptorType)) {
  case Payload::image: {
    auto* const images = source.gather<VkDescriptorImageInfo>();
    std::ranges::for_each(images, images + count, translate_layout,
                          &VkDescriptorImageInfo::imageLayout);
    write.pImageInfo = images;
    if (device.has_optical_flow && holds_image(write.descriptorType)) {
      auto& views = views_.emplace_back(writes_.size(), false).views;
      for (const VkDescriptorImageInfo& image : std::span(images, count)) {
        views.push_back({.image = device.image_views.find(image.imageView)});
      }
    }
    break;
  }
  case Payload::texel_buffer:
    write.pTexelBufferView = source.gather<VkBufferView>();
    break;
  case Payload::buffer:
    write.pBufferInfo = source.gather<VkDescriptorBufferInfo>();
    break;
  case Payload::bytes:
    write.pNext =
        source.wrap<VkWriteDescriptorSetInlineUniformBlock>(copies_.keep(source.data, count));
    break;
  case Payload::acceleration_structure:
    write.pNext = source.wrap<VkWriteDescriptorSetAccelerationStructureKHR>(
        source.gather<VkAccelerationStructureKHR>());
    break;
  case Payload::tensor: {
    auto& views = views_.emplace_back(writes_.size(), true).views;
    auto* const records = copies_.make<VkDescriptorBufferInfo>(count);
    const auto* const handles = source.gather<VkTensorViewARM>();
    for (uint32_t i = 0; i < count; ++i) {
      const auto view = handles[i] != VK_NULL_HANDLE ? device.views.at(handles[i]) : nullptr;
      views.push_back({view});
      records[i] = view ? view->tensor->slot->descriptor
                        : VkDescriptorBufferInfo{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
    }
    write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    write.pBufferInfo = records;
    break;
  }
  case Payload::other:
    fail_unsupported("descriptors of type ", write.descriptorType, " in this template");
  }
  writes_.push_back(write);
}

void DescriptorWrites::note_views(const Device& device, DescriptorSet* pushed) const {
  for (const auto& [index, has_tensors, views] : views_) {
    const VkWriteDescriptorSet& write = writes_[index];
    DescriptorSet* const set = pushed != nullptr ? pushed : device.sets.find(write.dstSet).get();
    const std::optional<uint64_t> first =
        set != nullptr ? set->layout->position_of(write.dstBinding, write.dstArrayElement)
                       : std::nullopt;
    // An image may go to a mutable descriptor, which no graph can use.
    require(first || !has_tensors, "binding ", write.dstBinding, " is not one of tensors");
    for (size_t i = 0; first && i < views.size(); ++i) {
      const std::scoped_lock lock(set->mutex);
      set->views[*first + i] = views[i];
    }
  }
}

} // namespace sennit::layer
