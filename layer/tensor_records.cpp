#include "tensor_records.hpp"

#include "memory.hpp"

namespace sennit::layer {
namespace {

/// No device asks more of a storage buffer's offset.
constexpr VkDeviceSize slot_bytes = 256;
constexpr VkDeviceSize slots_per_page = 1024;

} // namespace

TensorRecords::~TensorRecords() {
  for (const Page& page : pages_) {
    device_.vk.vkDestroyBuffer(device_.handle, page.buffer, nullptr);
    device_.vk.vkFreeMemory(device_.handle, page.memory, nullptr);
  }
}

std::shared_ptr<const TensorRecords::Slot> TensorRecords::take() {
  std::unique_lock lock(mutex_);
  if (free_.empty()) {
    add_page();
  }
  auto slot = std::make_unique<Slot>(free_.back());
  free_.pop_back();
  lock.unlock();
  // Until the tensor has memory, every access is out of bounds.
  *slot->record = {};
  return {slot.release(), [this](Slot* returned) {
            const std::scoped_lock guard(mutex_);
            free_.push_back(*std::unique_ptr<Slot>(returned));
          }};
}

void TensorRecords::add_page() {
  const DeviceCommands& vk = device_.vk;
  Page& page = pages_.emplace_back();
  // With room for every slot, returning one never allocates.
  free_.reserve(pages_.size() * slots_per_page);
  // Only the host writes the page, so queues of any family may read it without owning it.
  const VkBufferCreateInfo info{.sType = type_of<VkBufferCreateInfo>,
                                .size = slots_per_page * slot_bytes,
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  check(vk.vkCreateBuffer(device_.handle, &info, nullptr, &page.buffer));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device_.handle, page.buffer, &needs);
  const PhysicalDevice& physical = device_.physical;
  const VkMemoryAllocateInfo allocation{
      type_of<VkMemoryAllocateInfo>, nullptr, needs.size,
      physical.choose_memory_type(needs.memoryTypeBits &
                                  physical.memory_types_with(host_coherent))};
  check(vk.vkAllocateMemory(device_.handle, &allocation, nullptr, &page.memory));
  check(vk.vkBindBufferMemory(device_.handle, page.buffer, page.memory, 0));
  void* mapped = nullptr;
  check(vk.vkMapMemory(device_.handle, page.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  for (VkDeviceSize offset = 0; offset < info.size; offset += slot_bytes) {
    free_.push_back({{page.buffer, offset, slot_bytes},
                     new (static_cast<std::byte*>(mapped) + offset) TensorRecord});
  }
}

} // namespace sennit::layer
