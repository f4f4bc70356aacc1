#include "tensors.hpp"

#include "command_buffer.hpp"
#include "images.hpp"

namespace sennit::layer {
namespace {

Buffer make_buffer(Device& device, const VkTensorCreateInfoARM& info, const TensorLayout& layout) {
  if ((info.flags & ~VK_TENSOR_CREATE_MUTABLE_FORMAT_BIT_ARM) != 0) {
    fail_unsupported("protected tensors and the capture of their descriptors are not supported");
  }
  const auto* const wish = find_in<VkExternalMemoryTensorCreateInfoARM>(info.pNext);
  const VkExternalMemoryBufferCreateInfo external{type_of<VkExternalMemoryBufferCreateInfo>,
                                                  nullptr, wish != nullptr ? wish->handleTypes : 0};
  // Sennit's shaders may store a whole word at a tensor's end.
  return {device,
          {.pNext = wish != nullptr ? &external : nullptr,
           .size = static_cast<VkDeviceSize>(round_up(layout.bytes(), sizeof(uint32_t))),
           .sharingMode = info.sharingMode,
           .queueFamilyIndexCount = info.queueFamilyIndexCount,
           .pQueueFamilyIndices = info.pQueueFamilyIndices}};
}

std::shared_ptr<TensorObject> make_tensor(Device& device, const VkTensorCreateInfoARM* info) {
  require(info != nullptr && info->pDescription != nullptr, "a tensor needs a description");
  return std::make_shared<TensorObject>(device, *info);
}

VkResult create_tensor(Device& device, const VkTensorCreateInfoARM* info,
                       const VkAllocationCallbacks*, VkTensorARM* handle) {
  *handle = device.tensors.add(make_tensor(device, info));
  return VK_SUCCESS;
}

void destroy_tensor(Device& device, VkTensorARM tensor, const VkAllocationCallbacks*) {
  device.tensors.remove(tensor);
}

VkResult create_view(Device& device, const VkTensorViewCreateInfoARM* info,
                     const VkAllocationCallbacks*, VkTensorViewARM* handle) {
  const std::shared_ptr<const TensorObject> tensor = device.tensors.at(info->tensor);
  const std::optional<ElementType> element = element_of(info->format);
  require(element && size_of(*element) == size_of(tensor->layout.type.element), "the tensor ",
          tensor->layout.type, " cannot be viewed in the format ", info->format);
  *handle = device.views.add(std::make_shared<TensorView>(tensor, *element));
  return VK_SUCCESS;
}

void destroy_view(Device& device, VkTensorViewARM view, const VkAllocationCallbacks*) {
  device.views.remove(view);
}

void get_requirements(Device& device, const VkTensorMemoryRequirementsInfoARM* info,
                      VkMemoryRequirements2* requirements) {
  device.tensors.at(info->tensor)->buffer.get_requirements(*requirements);
}

void foresee_requirements(Device& device, const VkDeviceTensorMemoryRequirementsARM* info,
                          VkMemoryRequirements2* requirements) {
  make_tensor(device, info->pCreateInfo)->buffer.get_requirements(*requirements);
}

VkResult bind_memory(Device& device, uint32_t count, const VkBindTensorMemoryInfoARM* infos) {
  for (const VkBindTensorMemoryInfoARM& info : std::span(infos, count)) {
    const std::shared_ptr<TensorObject> tensor = device.tensors.at(info.tensor);
    with_context(text("the tensor ", tensor->layout.type),
                 [&] { tensor->buffer.bind(info.memory, info.memoryOffset); });
    tensor->publish_record();
    if (tensor->follows_image) {
      device.memories.at(info.memory)->aliases.add(device, info.memoryOffset, tensor);
    }
  }
  return VK_SUCCESS;
}

bool is_whole(const VkTensorCopyARM& region, const Shape& shape) {
  const auto is_origin = [&](const uint64_t* offset) {
    return offset == nullptr || std::ranges::count(std::span(offset, region.dimensionCount), 0U) ==
                                    region.dimensionCount;
  };
  return is_origin(region.pSrcOffset) && is_origin(region.pDstOffset) &&
         (region.pExtent == nullptr ||
          Shape(region.pExtent, region.pExtent + region.dimensionCount) == shape);
}

void copy_tensor(CommandBuffer& commands, const VkCopyTensorInfoARM* info) {
  const std::shared_ptr<const TensorObject> from = commands.device.tensors.at(info->srcTensor);
  const std::shared_ptr<const TensorObject> to = commands.device.tensors.at(info->dstTensor);
  const TensorType& type = from->layout.type;
  require(type.shape == to->layout.type.shape && type.bytes() == to->layout.type.bytes(),
          "a tensor of ", type, " cannot be copied to one of ", to->layout.type);
  require(info->regionCount == 1 && info->pRegions != nullptr &&
              is_whole(*info->pRegions, type.shape),
          "a copy must have one region, which is the whole tensor");
  require(from->buffer.is_bound() && to->buffer.is_bound(), "a tensor of a copy has no memory");
  from->has_fixed_layout = to->has_fixed_layout = true;
  const std::vector<VkBufferCopy> runs = list_runs(from->layout, to->layout);
  commands.vk.vkCmdCopyBuffer(commands.part, from->buffer.handle(), to->buffer.handle(),
                              runs.size(), runs.data());
}

template <typename Info>
VkResult refuse_capture(Device&, const Info*, void*) {
  fail_unsupported("tensors in descriptor buffers are not supported");
}

bool may_alias_image(const VkTensorDescriptionARM& description) {
  return (description.usage & VK_TENSOR_USAGE_IMAGE_ALIASING_BIT_ARM) != 0 &&
         (description.tiling == VK_TENSOR_TILING_OPTIMAL_ARM || description.pStrides == nullptr);
}

} // namespace

TensorLayout choose_layout(const Device& device, const VkTensorDescriptionARM& description) {
  TensorLayout layout = TensorLayout::of(description);
  if (!may_alias_image(description)) {
    return layout;
  }
  const std::optional<TensorLayout> pitched = layout_as_image(device, layout.type);
  if (!pitched && description.tiling == VK_TENSOR_TILING_OPTIMAL_ARM) {
    fail_unsupported("the tensor ", layout.type, " cannot alias an image, as the device has no ",
                     "linear image of that size");
  }
  return pitched.value_or(layout);
}

TensorObject::TensorObject(Device& device, const VkTensorCreateInfoARM& info)
    : layout(choose_layout(device, *info.pDescription)), buffer(make_buffer(device, info, layout)),
      slot(device.records->take()),
      follows_image(may_alias_image(*info.pDescription) &&
                    info.pDescription->tiling == VK_TENSOR_TILING_LINEAR_ARM) {
  if (follows_image) {
    layout = TensorLayout::packed(layout.type);
  }
}

void TensorObject::publish_record() const {
  const auto& [type, strides] = layout;
  TensorRecord record{buffer.address()};
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    record.extents[axis] = type.shape[axis];
    record.strides[axis] = strides[axis] / size_of(type.element);
  }
  *slot->record = record;
}

Hooks tensor_hooks() {
  return {SENNIT_HOOK(vkCreateTensorARM, create_tensor),
          SENNIT_HOOK(vkDestroyTensorARM, destroy_tensor),
          SENNIT_HOOK(vkCreateTensorViewARM, create_view),
          SENNIT_HOOK(vkDestroyTensorViewARM, destroy_view),
          SENNIT_HOOK(vkGetTensorMemoryRequirementsARM, get_requirements),
          SENNIT_HOOK(vkGetDeviceTensorMemoryRequirementsARM, foresee_requirements),
          SENNIT_HOOK(vkBindTensorMemoryARM, bind_memory),
          SENNIT_HOOK(vkCmdCopyTensorARM, copy_tensor),
          SENNIT_HOOK(vkGetTensorOpaqueCaptureDescriptorDataARM,
                      refuse_capture<VkTensorCaptureDescriptorDataInfoARM>),
          SENNIT_HOOK(vkGetTensorViewOpaqueCaptureDescriptorDataARM,
                      refuse_capture<VkTensorViewCaptureDescriptorDataInfoARM>)};
}

} // namespace sennit::layer
