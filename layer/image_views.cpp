#include "image_views.hpp"

#include "command_buffer.hpp"
#include "images.hpp"
#include "optical_flow.hpp"

namespace sennit::layer {
namespace {

VkResult create_view(Device& device, const VkImageViewCreateInfo* info,
                     const VkAllocationCallbacks* allocator, VkImageView* handle) {
  check(device.vk.vkCreateImageView(device.handle, info, allocator, handle));
  if (const std::shared_ptr<const VkExtent3D> whole = device.flow_images.find(info->image)) {
    const VkImageSubresourceRange& range = info->subresourceRange;
    const auto at_level = [&](uint32_t size) { return std::max(size >> range.baseMipLevel, 1U); };
    device.image_views.add(
        *handle, std::make_shared<ImageView>(ImageView{
                     info->image,
                     info->format,
                     {at_level(whole->width), at_level(whole->height), 1},
                     {VK_IMAGE_ASPECT_COLOR_BIT, range.baseMipLevel, range.baseArrayLayer, 1}}));
  }
  return VK_SUCCESS;
}

void destroy_view(Device& device, VkImageView view, const VkAllocationCallbacks* allocator) {
  device.image_views.remove(view);
  device.vk.vkDestroyImageView(device.handle, view, allocator);
}

} // namespace

bool prepare_for_flow(const Device& device, VkImageCreateInfo& info, Copies& copies) {
  Chain(info.pNext, copies).remove<VkDataGraphOpticalFlowImageFormatInfoARM>();
  // Applications need not tell which images they mean, so any that a descriptor could hold counts.
  const bool may_serve =
      device.has_optical_flow && info.imageType == VK_IMAGE_TYPE_2D &&
      info.samples == VK_SAMPLE_COUNT_1_BIT &&
      (info.usage & (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)) != 0 &&
      (find_flow_format(info.format) != nullptr ||
       (info.flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0);
  if (may_serve) {
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  }
  return may_serve;
}

void record_image_copy(const DeviceCommands& vk, VkCommandBuffer commands, const ImageCopy& copy) {
  constexpr VkPipelineStageFlags2 others =
      VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_2_HOST_BIT;
  const ImageView& view = *copy.view;
  VkImageLayout usual = copy.layout;
  translate_layout(usual);
  const VkImageLayout meanwhile = usual == VK_IMAGE_LAYOUT_GENERAL ? usual
                                  : copy.is_into_image ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
                                                       : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
  LayoutChange change{
      view.image,
      {VK_IMAGE_ASPECT_COLOR_BIT, view.subresource.mipLevel, 1, view.subresource.baseArrayLayer, 1},
      usual,
      meanwhile};
  record_barrier(vk, commands, others, VK_PIPELINE_STAGE_2_COPY_BIT, change);
  const VkBufferImageCopy all{.bufferOffset = copy.offset,
                              .imageSubresource = view.subresource,
                              .imageExtent = view.extent};
  if (copy.is_into_image) {
    vk.vkCmdCopyBufferToImage(commands, copy.buffer, view.image, meanwhile, 1, &all);
  } else {
    vk.vkCmdCopyImageToBuffer(commands, view.image, meanwhile, copy.buffer, 1, &all);
  }
  std::swap(change.from, change.to);
  record_barrier(vk, commands, VK_PIPELINE_STAGE_2_COPY_BIT, others, change);
}

Hooks image_view_hooks() {
  return {SENNIT_HOOK(vkCreateImageView, create_view),
          SENNIT_HOOK(vkDestroyImageView, destroy_view)};
}

} // namespace sennit::layer
