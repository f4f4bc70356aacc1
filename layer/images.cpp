#include "images.hpp"

#include "image_views.hpp"
#include "tensors.hpp"

namespace sennit::layer {
namespace {

VkFormat format_of_size(int64_t texel_bytes) {
  static const std::map<int64_t, VkFormat> formats{
      {1, VK_FORMAT_R8_UINT},         {2, VK_FORMAT_R16_UINT},          {3, VK_FORMAT_R8G8B8_UINT},
      {4, VK_FORMAT_R32_UINT},        {6, VK_FORMAT_R16G16B16_UINT},    {8, VK_FORMAT_R32G32_UINT},
      {12, VK_FORMAT_R32G32B32_UINT}, {16, VK_FORMAT_R32G32B32A32_UINT}};
  const auto found = formats.find(texel_bytes);
  return found != formats.end() ? found->second : VK_FORMAT_UNDEFINED;
}

bool is_supported(const Device& device, const VkImageCreateInfo& info) {
  VkImageFormatProperties limits{};
  return info.format != VK_FORMAT_UNDEFINED &&
         device.physical.vk.vkGetPhysicalDeviceImageFormatProperties(
             device.physical.handle, info.format, info.imageType, info.tiling, info.usage,
             info.flags, &limits) == VK_SUCCESS &&
         info.extent.width <= limits.maxExtent.width &&
         info.extent.height <= limits.maxExtent.height &&
         info.extent.depth <= limits.maxExtent.depth && info.mipLevels <= limits.maxMipLevels &&
         info.arrayLayers <= limits.maxArrayLayers && (info.samples & limits.sampleCounts) != 0;
}

/// The distances of rows and of slices, where there is more than one.
using Pitches = std::pair<VkDeviceSize, VkDeviceSize>;

Pitches pitches_of(const Device& device, const LinearImage& image) {
  const VkImageSubresource first{VK_IMAGE_ASPECT_COLOR_BIT};
  VkSubresourceLayout layout{};
  device.vk.vkGetImageSubresourceLayout(device.handle, image.handle, &first, &layout);
  if (layout.offset != 0) {
    fail_unsupported("no image can alias a tensor, as the device keeps ", layout.offset,
                     " bytes before the texels");
  }
  return {image.extent.height > 1 ? layout.rowPitch : 0,
          image.extent.depth > 1 ? layout.depthPitch : 0};
}

/// Asks the driver, by making such an image.
Pitches find_pitches(const Device& device, const VkImageCreateInfo& info) {
  VkImage image = VK_NULL_HANDLE;
  check(device.vk.vkCreateImage(device.handle, &info, nullptr, &image));
  const std::shared_ptr<VkImage_T> owner(
      image, [&](VkImage doomed) { device.vk.vkDestroyImage(device.handle, doomed, nullptr); });
  return pitches_of(device, {image, info.extent});
}

VkExtent3D extent_of(const Shape& shape) {
  const auto size = [&](size_t from_end) {
    return static_cast<uint32_t>(from_end <= shape.size() ? shape[shape.size() - from_end] : 1);
  };
  return {size(2), size(3), size(4)};
}

/// For a rank of 3 or more.
TensorLayout pitched(const TensorType& type, const Pitches& pitches) {
  TensorLayout layout = TensorLayout::packed(type);
  const size_t rank = type.shape.size();
  const auto [rows, slices] = pitches;
  for (size_t axis = rank - 2; axis-- > 0;) {
    const VkDeviceSize pitch = axis == rank - 3 ? rows : axis == rank - 4 ? slices : 0;
    layout.strides[axis] =
        std::max<int64_t>(pitch, layout.strides[axis + 1] * type.shape[axis + 1]);
  }
  return layout;
}

/// A tensor does not tell the format or the usage of its image.
VkImageCreateInfo plain_image(VkFormat format, VkExtent3D extent) {
  return {.sType = type_of<VkImageCreateInfo>,
          .imageType = extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
          .format = format,
          .extent = extent,
          .mipLevels = 1,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .tiling = VK_IMAGE_TILING_LINEAR,
          .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

VkResult create_image(Device& device, const VkImageCreateInfo* requested,
                      const VkAllocationCallbacks* allocator, VkImage* image) {
  VkImageCreateInfo info = *requested;
  Copies copies;
  const bool may_serve_flow = prepare_for_flow(device, info, copies);
  if (translate_aliasing(info.tiling, info.usage)) {
    const VkImageCreateInfo plain = plain_image(info.format, info.extent);
    if (!is_supported(device, info) || !is_supported(device, plain) ||
        find_pitches(device, info) != find_pitches(device, plain)) {
      fail_unsupported("an image of the format ", info.format, " and the usage ", info.usage,
                       " cannot alias a tensor, as the device has no such linear image");
    }
  }
  check(device.vk.vkCreateImage(device.handle, &info, allocator, image));
  if (may_serve_flow) {
    device.flow_images.add(*image, std::make_shared<VkExtent3D>(info.extent));
  }
  if (info.tiling == VK_IMAGE_TILING_LINEAR) {
    device.linear_images.add(*image, std::make_shared<LinearImage>(
                                         *image, info.extent, requested->tiling != info.tiling));
  }
  return VK_SUCCESS;
}

void destroy_image(Device& device, VkImage image, const VkAllocationCallbacks* allocator) {
  device.linear_images.remove(image);
  device.flow_images.remove(image);
  device.vk.vkDestroyImage(device.handle, image, allocator);
}

void note_binding(const Device& device, VkImage handle, VkDeviceMemory memory,
                  VkDeviceSize offset) {
  // An image of a swapchain has no memory of the application's.
  const std::shared_ptr<const LinearImage> image = device.linear_images.find(handle);
  if (const std::shared_ptr<Memory> place = image ? device.memories.find(memory) : nullptr) {
    place->aliases.add(device, offset, image);
  }
}

VkResult bind_memory(Device& device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset) {
  check(device.vk.vkBindImageMemory(device.handle, image, memory, offset));
  note_binding(device, image, memory, offset);
  return VK_SUCCESS;
}

VkResult bind_memory_2(Device& device, uint32_t count, const VkBindImageMemoryInfo* infos) {
  check(device.vk.vkBindImageMemory2(device.handle, count, infos));
  for (const VkBindImageMemoryInfo& info : std::span(infos, count)) {
    note_binding(device, info.image, info.memory, info.memoryOffset);
  }
  return VK_SUCCESS;
}

/// The application may put optimally tiled images right beside one that it takes for such. A linear
/// one must not share a page with those.
void keep_apart(const Device& device, VkMemoryRequirements& needs) {
  const VkDeviceSize page = device.physical.properties.limits.bufferImageGranularity;
  needs.alignment = std::max(needs.alignment, page);
  needs.size = round_up(needs.size, page);
}

void keep_apart(const Device& device, VkImage handle, VkMemoryRequirements& needs) {
  if (const auto image = device.linear_images.find(handle); image && image->seems_optimal) {
    keep_apart(device, needs);
  }
}

void get_requirements(Device& device, VkImage image, VkMemoryRequirements* needs) {
  device.vk.vkGetImageMemoryRequirements(device.handle, image, needs);
  keep_apart(device, image, *needs);
}

void get_requirements_2(Device& device, const VkImageMemoryRequirementsInfo2* info,
                        VkMemoryRequirements2* needs) {
  device.vk.vkGetImageMemoryRequirements2(device.handle, info, needs);
  keep_apart(device, info->image, needs->memoryRequirements);
}

void foresee_requirements(Device& device, const VkDeviceImageMemoryRequirements* requested,
                          VkMemoryRequirements2* requirements) {
  VkImageCreateInfo image = *requested->pCreateInfo;
  Copies copies;
  prepare_for_flow(device, image, copies);
  const bool seems_optimal = translate_aliasing(image.tiling, image.usage);
  VkDeviceImageMemoryRequirements info = *requested;
  info.pCreateInfo = &image;
  device.vk.vkGetDeviceImageMemoryRequirements(device.handle, &info, requirements);
  if (seems_optimal) {
    keep_apart(device, requirements->memoryRequirements);
  }
}

template <typename Info, auto create>
VkResult create_render_pass(Device& device, const Info* requested,
                            const VkAllocationCallbacks* allocator, VkRenderPass* pass) {
  Info info = *requested;
  Copies copies;
  for (auto& attachment : copies.replace(info.pAttachments, info.attachmentCount)) {
    translate_layout(attachment.initialLayout);
    translate_layout(attachment.finalLayout);
  }
  return (device.vk.*create)(device.handle, &info, allocator, pass);
}

} // namespace

bool translate_aliasing(VkImageTiling& tiling, VkImageUsageFlags& usage) {
  if ((usage & VK_IMAGE_USAGE_TENSOR_ALIASING_BIT_ARM) == 0) {
    return false;
  }
  usage &= ~VK_IMAGE_USAGE_TENSOR_ALIASING_BIT_ARM;
  usage = usage != 0 ? usage : VkImageUsageFlags{VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  if (tiling != VK_IMAGE_TILING_OPTIMAL) {
    return false;
  }
  tiling = VK_IMAGE_TILING_LINEAR;
  return true;
}

std::optional<TensorLayout> layout_as_image(const Device& device, const TensorType& type) {
  TensorLayout packed = TensorLayout::packed(type);
  const size_t rank = type.shape.size();
  if (rank < 3) {
    return packed;
  }
  const VkImageCreateInfo image =
      plain_image(format_of_size(packed.strides[rank - 2]), extent_of(type.shape));
  if (!is_supported(device, image)) {
    return std::nullopt;
  }
  return pitched(type, find_pitches(device, image));
}

std::optional<TensorLayout> layout_as_image(const Device& device, const TensorType& type,
                                            const LinearImage& image) {
  const auto [width, height, depth] = extent_of(type.shape);
  if (type.shape.size() < 3 || width != image.extent.width || height != image.extent.height ||
      depth != image.extent.depth) {
    return std::nullopt;
  }
  return pitched(type, pitches_of(device, image));
}

Hooks image_hooks() {
  return {
      SENNIT_HOOK(vkCreateImage, create_image),
      SENNIT_HOOK(vkDestroyImage, destroy_image),
      SENNIT_HOOK(vkBindImageMemory, bind_memory),
      SENNIT_HOOK(vkBindImageMemory2, bind_memory_2),
      SENNIT_HOOK(vkGetImageMemoryRequirements, get_requirements),
      SENNIT_HOOK(vkGetImageMemoryRequirements2, get_requirements_2),
      SENNIT_HOOK(vkGetDeviceImageMemoryRequirements, foresee_requirements),
      SENNIT_HOOK(vkCreateRenderPass,
                  create_render_pass<VkRenderPassCreateInfo, &DeviceCommands::vkCreateRenderPass>),
      SENNIT_HOOK(
          vkCreateRenderPass2,
          create_render_pass<VkRenderPassCreateInfo2, &DeviceCommands::vkCreateRenderPass2>),
  };
}

} // namespace sennit::layer
