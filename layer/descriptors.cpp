// Descriptor layouts, pools, sets and templates, in which tensors become storage buffers.
#include "descriptors.hpp"

#include <cstddef>
#include <cstring>

namespace sennit::layer {
namespace {

/// Returns whether it was a tensor.
bool translate_type(VkDescriptorType& type) {
  const bool is_tensor = type == VK_DESCRIPTOR_TYPE_TENSOR_ARM;
  type = is_tensor ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : type;
  return is_tensor;
}

SetLayout translate_bindings(const Device& device, VkDescriptorSetLayoutCreateInfo& info,
                             Copies& copies) {
  const auto* const flags = find_in<VkDescriptorSetLayoutBindingFlagsCreateInfo>(info.pNext);
  const std::span bindings = copies.replace(info.pBindings, info.bindingCount);
  std::map<uint32_t, uint32_t> counts;
  SetLayout layout;
  for (size_t i = 0; i < bindings.size(); ++i) {
    VkDescriptorType& type = bindings[i].descriptorType;
    if (!translate_type(type) && !(device.has_optical_flow && holds_image(type))) {
      continue;
    }
    counts[bindings[i].binding] = bindings[i].descriptorCount;
    if (flags != nullptr && i < flags->bindingCount &&
        (flags->pBindingFlags[i] & VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT) != 0) {
      layout.updated_after_bind.insert(bindings[i].binding);
    }
  }
  uint64_t position = 0;
  for (const auto& [binding, count] : counts) {
    layout.starts[binding] = position;
    position += count;
  }
  return layout;
}

VkResult create_set_layout(Device& device, const VkDescriptorSetLayoutCreateInfo* requested,
                           const VkAllocationCallbacks* allocator, VkDescriptorSetLayout* handle) {
  VkDescriptorSetLayoutCreateInfo info = *requested;
  Copies copies;
  const auto layout = std::make_shared<SetLayout>(translate_bindings(device, info, copies));
  check(device.vk.vkCreateDescriptorSetLayout(device.handle, &info, allocator, handle));
  if (!layout->starts.empty()) {
    device.set_layouts.add(*handle, layout);
  }
  return VK_SUCCESS;
}

void destroy_set_layout(Device& device, VkDescriptorSetLayout layout,
                        const VkAllocationCallbacks* allocator) {
  device.set_layouts.remove(layout);
  device.vk.vkDestroyDescriptorSetLayout(device.handle, layout, allocator);
}

void get_layout_support(Device& device, const VkDescriptorSetLayoutCreateInfo* requested,
                        VkDescriptorSetLayoutSupport* support) {
  VkDescriptorSetLayoutCreateInfo info = *requested;
  Copies copies;
  translate_bindings(device, info, copies);
  device.vk.vkGetDescriptorSetLayoutSupport(device.handle, &info, support);
}

VkResult create_pipeline_layout(Device& device, const VkPipelineLayoutCreateInfo* info,
                                const VkAllocationCallbacks* allocator, VkPipelineLayout* handle) {
  const auto sets = std::make_shared<std::vector<std::shared_ptr<const SetLayout>>>();
  for (VkDescriptorSetLayout layout : std::span(info->pSetLayouts, info->setLayoutCount)) {
    sets->push_back(device.set_layouts.find(layout));
  }
  check(device.vk.vkCreatePipelineLayout(device.handle, info, allocator, handle));
  device.pipeline_layouts.add(*handle, sets);
  return VK_SUCCESS;
}

void destroy_pipeline_layout(Device& device, VkPipelineLayout layout,
                             const VkAllocationCallbacks* allocator) {
  device.pipeline_layouts.remove(layout);
  device.vk.vkDestroyPipelineLayout(device.handle, layout, allocator);
}

VkResult create_pool(Device& device, const VkDescriptorPoolCreateInfo* requested,
                     const VkAllocationCallbacks* allocator, VkDescriptorPool* pool) {
  VkDescriptorPoolCreateInfo info = *requested;
  Copies copies;
  Chain(info.pNext, copies).remove<VkDataGraphProcessingEngineCreateInfoARM>();
  for (VkDescriptorPoolSize& size : copies.replace(info.pPoolSizes, info.poolSizeCount)) {
    translate_type(size.type);
  }
  return device.vk.vkCreateDescriptorPool(device.handle, &info, allocator, pool);
}

void forget_sets(Device& device, VkDescriptorPool pool) {
  device.sets.remove_if([&](const DescriptorSet& set) { return set.pool == pool; });
}

VkResult reset_pool(Device& device, VkDescriptorPool pool, VkDescriptorPoolResetFlags flags) {
  forget_sets(device, pool);
  return device.vk.vkResetDescriptorPool(device.handle, pool, flags);
}

void destroy_pool(Device& device, VkDescriptorPool pool, const VkAllocationCallbacks* allocator) {
  forget_sets(device, pool);
  device.vk.vkDestroyDescriptorPool(device.handle, pool, allocator);
}

VkResult allocate_sets(Device& device, const VkDescriptorSetAllocateInfo* info,
                       VkDescriptorSet* sets) {
  check(device.vk.vkAllocateDescriptorSets(device.handle, info, sets));
  for (uint32_t i = 0; i < info->descriptorSetCount; ++i) {
    if (const auto layout = device.set_layouts.find(info->pSetLayouts[i])) {
      device.sets.add(sets[i], std::make_shared<DescriptorSet>(layout, info->descriptorPool));
    }
  }
  return VK_SUCCESS;
}

VkResult free_sets(Device& device, VkDescriptorPool pool, uint32_t count,
                   const VkDescriptorSet* sets) {
  for (VkDescriptorSet set : std::span(sets, count)) {
    device.sets.remove(set);
  }
  return device.vk.vkFreeDescriptorSets(device.handle, pool, count, sets);
}

void note_copy(const Device& device, const VkCopyDescriptorSet& copy) {
  const std::shared_ptr<const DescriptorSet> from = device.sets.find(copy.srcSet);
  const std::shared_ptr<DescriptorSet> to = device.sets.find(copy.dstSet);
  const auto position =
      to ? to->layout->position_of(copy.dstBinding, copy.dstArrayElement) : std::nullopt;
  for (uint32_t i = 0; from && position && i < copy.descriptorCount; ++i) {
    const Descriptor view = from->find(copy.srcBinding, copy.srcArrayElement + i);
    const std::scoped_lock lock(to->mutex);
    to->views[*position + i] = view;
  }
}

void apply(const Device& device, const DescriptorWrites& writes,
           std::span<const VkCopyDescriptorSet> copies = {}) {
  writes.note_views(device);
  for (const VkCopyDescriptorSet& copy : copies) {
    note_copy(device, copy);
  }
  device.vk.vkUpdateDescriptorSets(device.handle, writes.list().size(), writes.list().data(),
                                   copies.size(), copies.data());
}

void update_sets(Device& device, uint32_t write_count, const VkWriteDescriptorSet* writes,
                 uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  apply(device, DescriptorWrites(device, {writes, write_count}), {copies, copy_count});
}

VkResult create_template(Device& device, const VkDescriptorUpdateTemplateCreateInfo* info,
                         const VkAllocationCallbacks* allocator,
                         VkDescriptorUpdateTemplate* handle) {
  const std::span entries(info->pDescriptorUpdateEntries, info->descriptorUpdateEntryCount);
  const bool is_own = (info->templateType == VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS &&
                       info->pipelineBindPoint == VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM) ||
                      std::ranges::count(entries, VK_DESCRIPTOR_TYPE_TENSOR_ARM,
                                         &VkDescriptorUpdateTemplateEntry::descriptorType) != 0;
  const auto pattern = std::make_shared<UpdateTemplate>(std::vector(entries.begin(), entries.end()),
                                                        info->pipelineBindPoint, is_own);
  if (is_own) {
    *handle = device.templates.add(pattern);
  } else {
    check(device.vk.vkCreateDescriptorUpdateTemplate(device.handle, info, allocator, handle));
    device.templates.add(*handle, pattern);
  }
  return VK_SUCCESS;
}

void destroy_template(Device& device, VkDescriptorUpdateTemplate handle,
                      const VkAllocationCallbacks* allocator) {
  if (const auto pattern = device.templates.remove(handle); pattern && !pattern->is_own) {
    device.vk.vkDestroyDescriptorUpdateTemplate(device.handle, handle, allocator);
  }
}

/// Whether an image among the descriptors has the layout that the driver does not know.
bool has_aliasing_layout(const VkDescriptorUpdateTemplateEntry& entry, const void* data) {
  for (size_t i = 0; holds_image(entry.descriptorType) && i < entry.descriptorCount; ++i) {
    VkDescriptorImageInfo image{};
    std::memcpy(&image, static_cast<const std::byte*>(data) + entry.offset + i * entry.stride,
                sizeof image);
    if (image.imageLayout == VK_IMAGE_LAYOUT_TENSOR_ALIASING_ARM) {
      return true;
    }
  }
  return false;
}

void update_with_template(Device& device, VkDescriptorSet set, VkDescriptorUpdateTemplate handle,
                          const void* data) {
  const auto pattern = device.templates.at(handle);
  if (pattern->is_own || device.sets.find(set) ||
      std::ranges::any_of(pattern->entries,
                          [&](const auto& entry) { return has_aliasing_layout(entry, data); })) {
    apply(device, DescriptorWrites(device, *pattern, set, data));
  } else {
    device.vk.vkUpdateDescriptorSetWithTemplate(device.handle, set, handle, data);
  }
}

} // namespace

bool holds_image(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE || type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE ||
         type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

std::optional<uint64_t> SetLayout::position_of(uint32_t binding, uint32_t element) const {
  const auto found = starts.find(binding);
  return found != starts.end() ? std::optional(found->second + element) : std::nullopt;
}

Descriptor DescriptorSet::find(uint32_t binding, uint32_t element) const {
  const std::optional<uint64_t> position = layout->position_of(binding, element);
  const std::scoped_lock lock(mutex);
  const auto found = position ? views.find(*position) : views.end();
  return found != views.end() ? found->second : Descriptor{};
}

Hooks descriptor_hooks() {
  return {SENNIT_HOOK(vkCreateDescriptorSetLayout, create_set_layout),
          SENNIT_HOOK(vkDestroyDescriptorSetLayout, destroy_set_layout),
          SENNIT_HOOK(vkGetDescriptorSetLayoutSupport, get_layout_support),
          SENNIT_HOOK(vkCreatePipelineLayout, create_pipeline_layout),
          SENNIT_HOOK(vkDestroyPipelineLayout, destroy_pipeline_layout),
          SENNIT_HOOK(vkCreateDescriptorPool, create_pool),
          SENNIT_HOOK(vkResetDescriptorPool, reset_pool),
          SENNIT_HOOK(vkDestroyDescriptorPool, destroy_pool),
          SENNIT_HOOK(vkAllocateDescriptorSets, allocate_sets),
          SENNIT_HOOK(vkFreeDescriptorSets, free_sets),
          SENNIT_HOOK(vkUpdateDescriptorSets, update_sets),
          SENNIT_HOOK(vkCreateDescriptorUpdateTemplate, create_template),
          SENNIT_HOOK(vkDestroyDescriptorUpdateTemplate, destroy_template),
          SENNIT_HOOK(vkUpdateDescriptorSetWithTemplate, update_with_template)};
}

} // namespace sennit::layer
