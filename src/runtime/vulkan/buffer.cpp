#include "runtime/vulkan/buffer.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

constexpr int64_t word_bytes = 4;

/// The memory types that will do, the best first.
std::vector<uint32_t> candidate_types(const VkPhysicalDeviceMemoryProperties& properties,
                                      const VkMemoryRequirements& needs, Memory memory) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  // Protected memory and the vendors' own kinds need features that are not switched on.
  constexpr VkMemoryPropertyFlags ordinary =
      local | visible | cached | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkMemoryPropertyFlags required = memory == Memory::device ? local : visible;
  const VkMemoryPropertyFlags preferred = memory == Memory::host ? cached : local;

  std::vector<uint32_t> types;
  for (uint32_t index = 0; index < properties.memoryTypeCount; ++index) {
    const auto [flags, heap] = properties.memoryTypes[index];
    if ((needs.memoryTypeBits >> index & 1) != 0 && (flags & required) != 0 &&
        (flags & ~ordinary) == 0 && needs.size <= properties.memoryHeaps[heap].size) {
      types.push_back(index);
    }
  }
  std::ranges::stable_partition(types, [&](uint32_t index) {
    return (properties.memoryTypes[index].propertyFlags & preferred) != 0;
  });
  return types;
}

} // namespace

Buffer::Buffer(SharedDevice device, size_t bytes, Memory memory, std::string_view purpose)
    : device_(std::move(device)), bytes_(round_up(std::max<size_t>(bytes, 1), word_bytes)) {
  const std::string action = text("allocate ", bytes_, " bytes for ", purpose);
  if (const size_t most = device_->hardware.most_allocation_bytes; bytes_ > most) {
    fail_resource("cannot ", action, ": the Vulkan device allocates at most ", most, " at once");
  }
  const DeviceFunctions& vk = device_->vk;
  buffer_ =
      device_->make(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                     .size = bytes_,
                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                              VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                    action);
  allocate(memory, action);
  check(vk.vkBindBufferMemory(device_->handle, buffer_.get(), memory_.get(), 0), action);
  if (memory != Memory::device) {
    void* mapped = nullptr;
    check(vk.vkMapMemory(device_->handle, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped), action);
    data_ = static_cast<std::byte*>(mapped);
  }
}

void Buffer::allocate(Memory memory, std::string_view action) {
  const DeviceFunctions& vk = device_->vk;
  const VkPhysicalDeviceMemoryProperties& properties = device_->hardware.memory;
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device_->handle, buffer_.get(), &needs);

  // The best heap may be a small one, such as the window of a GPU's memory that the host sees.
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (const uint32_t type : candidate_types(properties, needs, memory)) {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                    type};
    VkDeviceMemory allocation = VK_NULL_HANDLE;
    result = vk.vkAllocateMemory(device_->handle, &info, nullptr, &allocation);
    if (result == VK_SUCCESS) {
      memory_ = device_->own(allocation, vk.vkFreeMemory);
      is_coherent_ =
          (properties.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
      break;
    }
  }
  check(result, action);
}

void Buffer::synchronize(PFN_vkFlushMappedMemoryRanges command) const {
  if (!is_coherent_) {
    const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory_.get(), 0,
                                  VK_WHOLE_SIZE};
    check(command(device_->handle, 1, &all), "exchange data with the device");
  }
}

void Buffer::publish_host_writes() const {
  synchronize(device_->vk.vkFlushMappedMemoryRanges);
}

void Buffer::fetch_device_writes() const {
  synchronize(device_->vk.vkInvalidateMappedMemoryRanges);
}

void Buffer::record_copy_to(VkCommandBuffer commands, const Buffer& destination, size_t offset,
                            size_t bytes) const {
  if (const VkBufferCopy part{offset, offset, bytes}; bytes > 0) {
    device_->vk.vkCmdCopyBuffer(commands, buffer_.get(), destination.buffer_.get(), 1, &part);
  }
}

void Buffer::record_poison(VkCommandBuffer commands) const {
  device_->vk.vkCmdFillBuffer(commands, buffer_.get(), 0, VK_WHOLE_SIZE, UINT32_MAX);
}

void make_room(std::optional<Buffer>& buffer, const SharedDevice& device, size_t bytes,
               Memory memory, std::string_view purpose) {
  if (const size_t old = buffer ? buffer->bytes() : 0; !buffer || old < bytes) {
    const size_t roomy = old + old / 4;
    buffer.emplace(device,
                   roomy < device->hardware.most_allocation_bytes ? std::max(bytes, roomy) : bytes,
                   memory, purpose);
  }
}

size_t padded_for_binding(const Device& device, size_t bytes) {
  // Some GPUs bind at any word, and would then have to divide the widest accesses.
  constexpr int64_t widest_access = 16;
  return round_up(bytes, std::max(device.hardware.target.buffer_alignment, widest_access));
}

} // namespace sennit::vulkan
