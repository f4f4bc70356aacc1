#include "memory.hpp"

#include "tensors.hpp"

namespace sennit::layer {
namespace {

VkResult allocate_memory(Device& device, const VkMemoryAllocateInfo* requested,
                         const VkAllocationCallbacks* allocator, VkDeviceMemory* handle) {
  VkMemoryAllocateInfo info = *requested;
  Copies copies;
  Chain chain(info.pNext, copies);
  // Any memory may come to hold a tensor, which shaders reach by its address.
  chain.edit_or_add<VkMemoryAllocateFlagsInfo>().flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  if (const auto* dedicated = find_in<VkMemoryDedicatedAllocateInfoTensorARM>(requested->pNext)) {
    chain.remove<VkMemoryDedicatedAllocateInfoTensorARM>();
    chain.edit_or_add<VkMemoryDedicatedAllocateInfo>().buffer =
        device.tensors.at(dedicated->tensor)->buffer.handle();
  }
  check(device.vk.vkAllocateMemory(device.handle, &info, allocator, handle));
  device.memories.add(*handle, std::make_shared<Memory>(device, *handle, info.allocationSize));
  return VK_SUCCESS;
}

void free_memory(Device& device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  device.memories.remove(memory);
  device.vk.vkFreeMemory(device.handle, memory, allocator);
}

VkResult map_memory(Device& device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize bytes,
                    VkMemoryMapFlags flags, void** data) {
  if (device.way != Way::cpu) {
    return device.vk.vkMapMemory(device.handle, memory, offset, bytes, flags, data);
  }
  if (flags != 0) {
    fail_unsupported("a placed memory map needs SENNIT_LAYER_DEVICE=vulkan");
  }
  *data = device.memories.at(memory)->map() + offset;
  return VK_SUCCESS;
}

VkResult map_memory_2(Device& device, const VkMemoryMapInfo* info, void** data) {
  return device.way == Way::cpu
             ? map_memory(device, info->memory, info->offset, info->size, info->flags, data)
             : device.vk.vkMapMemory2(device.handle, info, data);
}

void unmap_memory(Device& device, VkDeviceMemory memory) {
  if (device.way != Way::cpu) {
    device.vk.vkUnmapMemory(device.handle, memory);
  }
}

VkResult unmap_memory_2(Device& device, const VkMemoryUnmapInfo* info) {
  return device.way == Way::cpu ? VK_SUCCESS : device.vk.vkUnmapMemory2(device.handle, info);
}

} // namespace

std::byte* Memory::map() {
  const std::scoped_lock lock(mutex_);
  if (mapped_ == nullptr) {
    check(device_.vk.vkMapMemory(device_.handle, handle_, 0, VK_WHOLE_SIZE, 0, &mapped_));
  }
  return static_cast<std::byte*>(mapped_);
}

Buffer::Buffer(Device& device, VkBufferCreateInfo info) : device_(device), bytes_(info.size) {
  info.sType = type_of<VkBufferCreateInfo>;
  info.usage = buffer_usage;
  check(device.vk.vkCreateBuffer(device.handle, &info, nullptr, &handle_));
}

Buffer::~Buffer() {
  device_.vk.vkDestroyBuffer(device_.handle, handle_, nullptr);
  if (own_memory_ != VK_NULL_HANDLE) {
    free_memory(device_, own_memory_, nullptr);
  }
}

void Buffer::get_requirements(VkMemoryRequirements2& requirements) const {
  const VkBufferMemoryRequirementsInfo2 info{type_of<VkBufferMemoryRequirementsInfo2>, nullptr,
                                             handle_};
  // Applications leave `sType` out here, which drivers forgive.
  VkMemoryRequirements2 found{type_of<VkMemoryRequirements2>, requirements.pNext};
  device_.vk.vkGetBufferMemoryRequirements2(device_.handle, &info, &found);
  // A driver may ask for no more than a word, which is too little for 64-bit elements.
  VkDeviceSize& alignment = found.memoryRequirements.alignment;
  alignment = std::max<VkDeviceSize>(alignment, sizeof(uint64_t));
  if (device_.way == Way::cpu) {
    found.memoryRequirements.memoryTypeBits &= device_.physical.memory_types_with(host_coherent);
  }
  answer(requirements, found);
}

void Buffer::bind(VkDeviceMemory memory, VkDeviceSize offset) {
  require(!is_bound(), "it has memory already");
  std::shared_ptr<Memory> found = device_.memories.at(memory);
  require(offset <= found->bytes() && bytes_ <= found->bytes() - offset, "it needs ", bytes_,
          " bytes at offset ", offset, ", but the memory has ", found->bytes());
  check(device_.vk.vkBindBufferMemory(device_.handle, handle_, memory, offset));
  memory_ = std::move(found);
  offset_ = offset;
}

void Buffer::allocate() {
  VkMemoryRequirements2 needs{type_of<VkMemoryRequirements2>};
  get_requirements(needs);
  const VkMemoryAllocateInfo info{
      type_of<VkMemoryAllocateInfo>, nullptr, needs.memoryRequirements.size,
      device_.physical.choose_memory_type(needs.memoryRequirements.memoryTypeBits)};
  allocate_memory(device_, &info, nullptr, &own_memory_);
  bind(own_memory_, 0);
}

bool Buffer::overlaps(const Buffer& other) const {
  return memory_ == other.memory_ && offset_ < other.offset_ + other.bytes_ &&
         other.offset_ < offset_ + bytes_;
}

VkDeviceAddress Buffer::address() const {
  const VkBufferDeviceAddressInfo info{type_of<VkBufferDeviceAddressInfo>, nullptr, handle_};
  return device_.vk.vkGetBufferDeviceAddress(device_.handle, &info);
}

Hooks memory_hooks() {
  return {
      SENNIT_HOOK(vkAllocateMemory, allocate_memory), SENNIT_HOOK(vkFreeMemory, free_memory),
      SENNIT_HOOK(vkMapMemory, map_memory),           SENNIT_HOOK(vkMapMemory2, map_memory_2),
      SENNIT_HOOK(vkUnmapMemory, unmap_memory),       SENNIT_HOOK(vkUnmapMemory2, unmap_memory_2)};
}

} // namespace sennit::layer
