#include "api/application.hpp"

#include "support/vulkan.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

constexpr size_t buffer_bytes = size_t{4} << 20;
/// Suits any device, and also lies between two ranges.
constexpr int64_t alignment = 256;
constexpr std::byte nan_byte{0xff};
constexpr float priority = 1;

void check(VkResult result) {
  if (result < 0) {
    throw std::runtime_error("VkResult " + std::to_string(result));
  }
}

#define VALIDATING(instance, name)                                                                 \
  reinterpret_cast<PFN_##name>(validating_loader()(instance, #name))

} // namespace

Application::Application(const void* features)
    : info_{.create_info = &device_info_,
            .get_instance_proc_addr = vkGetInstanceProcAddr,
            .get_device_proc_addr = vkGetDeviceProcAddr} {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
  check(VALIDATING(nullptr, vkCreateInstance)(&instance_info, nullptr, &info_.instance));
  uint32_t count = 1;
  check(vkEnumeratePhysicalDevices(info_.instance, &count, &info_.physical_device));

  queue_info_.queueCount = 1;
  queue_info_.pQueuePriorities = &priority;
  device_info_.pNext = features;
  device_info_.queueCreateInfoCount = 1;
  device_info_.pQueueCreateInfos = &queue_info_;
  check(vkCreateDevice(info_.physical_device, &device_info_, nullptr, &info_.device));
  vkGetDeviceQueue(info_.device, 0, 0, &queue_);
  const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  check(vkCreateCommandPool(info_.device, &pool_info, nullptr, &pool_));
  create_buffer();
}

void Application::create_buffer() {
  const VkBufferCreateInfo buffer_info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = buffer_bytes,
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  check(vkCreateBuffer(info_.device, &buffer_info, nullptr, &buffer_));
  // lavapipe has one type of memory.
  const VkMemoryAllocateInfo memory_info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                         buffer_bytes, 0};
  check(vkAllocateMemory(info_.device, &memory_info, nullptr, &memory_));
  check(vkBindBufferMemory(info_.device, buffer_, memory_, 0));
  check(vkMapMemory(info_.device, memory_, 0, buffer_bytes, 0, reinterpret_cast<void**>(&data_)));
  std::fill_n(data_, buffer_bytes, nan_byte);
}

Application::~Application() {
  vkDestroyBuffer(info_.device, buffer_, nullptr);
  vkFreeMemory(info_.device, memory_, nullptr);
  vkDestroyCommandPool(info_.device, pool_, nullptr);
  vkDestroyDevice(info_.device, nullptr);
  VALIDATING(info_.instance, vkDestroyInstance)(info_.instance, nullptr);
}

VulkanRange Application::reserve(size_t bytes) {
  const int64_t end = ranges_.empty() ? 0 : ranges_.back().offset + ranges_.back().bytes;
  const VkDeviceSize offset = round_up(end, alignment) + alignment;
  check(offset + bytes + alignment < buffer_bytes ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY);
  return ranges_.emplace_back(buffer_, offset, round_up(bytes, 4));
}

VulkanRange Application::place(const Tensor& contents) {
  const VulkanRange range = reserve(contents.bytes());
  std::copy_n(contents.data(), contents.bytes(), data_ + range.offset);
  return range;
}

Tensor Application::view(const VulkanRange& range, const TensorType& type) const {
  return Tensor::borrow(type, data_ + range.offset);
}

bool Application::has_untouched_gaps() const {
  const auto is_untouched = [&](size_t start) {
    return std::count(data_ + start, data_ + start + alignment, nan_byte) == alignment;
  };
  return std::ranges::all_of(ranges_, [&](const VulkanRange& range) {
    return is_untouched(range.offset - alignment) && is_untouched(range.offset + range.bytes);
  });
}

VkCommandBuffer Application::record(const std::function<void(VkCommandBuffer)>& commands,
                                    VkCommandBufferLevel level) {
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_, level, 1};
  VkCommandBuffer buffer = VK_NULL_HANDLE;
  check(vkAllocateCommandBuffers(info_.device, &allocation, &buffer));
  const VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .pInheritanceInfo = &nothing};
  check(vkBeginCommandBuffer(buffer, &begin));
  commands(buffer);
  record_barrier(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT);
  check(vkEndCommandBuffer(buffer));
  return buffer;
}

void Application::submit(VkCommandBuffer commands) const {
  const VkSubmitInfo submission{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .commandBufferCount = 1,
                                .pCommandBuffers = &commands};
  check(vkQueueSubmit(queue_, 1, &submission, VK_NULL_HANDLE));
  check(vkQueueWaitIdle(queue_));
}

void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

} // namespace sennit::test
