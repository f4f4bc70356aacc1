#include "gpu.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <stdexcept>

void check(VkResult result, const char* action) {
  if (result < VK_SUCCESS) {
    throw std::runtime_error("cannot " + std::string(action) + ": error " + std::to_string(result));
  }
}

Gpu::Gpu(const std::vector<const char*>& window_extensions) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount =
                                      static_cast<uint32_t>(window_extensions.size()),
                                  .ppEnabledExtensionNames = window_extensions.data()};
  check(vkCreateInstance(&info, nullptr, &instance), "create an instance");
  const uint32_t family = choose_device();
  create_device(family, !window_extensions.empty());

  VkCommandPool pool = make(vkCreateCommandPool, vkDestroyCommandPool,
                            {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                             VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family});
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  check(vkAllocateCommandBuffers(device, &allocation, &commands_), "allocate a command buffer");
}

Gpu::~Gpu() {
  vkDeviceWaitIdle(device);
  for (const auto& destroy : std::views::reverse(clean_up_)) {
    destroy();
  }
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
}

uint32_t Gpu::choose_device() {
  constexpr VkQueueFlags needed =
      VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_DATA_GRAPH_BIT_ARM;
  uint32_t count = 0;
  check(vkEnumeratePhysicalDevices(instance, &count, nullptr), "list the devices");
  std::vector<VkPhysicalDevice> candidates(count);
  check(vkEnumeratePhysicalDevices(instance, &count, candidates.data()), "list the devices");
  for (VkPhysicalDevice candidate : candidates) {
    vkGetPhysicalDeviceQueueFamilyProperties(candidate, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(candidate, &count, families.data());
    for (uint32_t family = 0; family < count; ++family) {
      if ((families[family].queueFlags & needed) == needed) {
        physical = candidate;
        return family;
      }
    }
  }
  throw std::runtime_error("no device runs data graphs: start this through `sennit exec --`");
}

void Gpu::create_device(uint32_t family, bool has_window) {
  std::vector extensions{VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME,
                         VK_KHR_MAINTENANCE_5_EXTENSION_NAME,
                         VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};
  if (has_window) {
    extensions.push_back(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
  }
  VkPhysicalDeviceVulkan12Features v12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .vulkanMemoryModel = VK_TRUE};
  VkPhysicalDeviceVulkan13Features v13{.sType =
                                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                       .pNext = &v12,
                                       .synchronization2 = VK_TRUE,
                                       .maintenance4 = VK_TRUE};
  VkPhysicalDeviceTensorFeaturesARM tensors{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TENSOR_FEATURES_ARM,
      .pNext = &v13,
      .shaderTensorAccess = VK_TRUE,
      .tensors = VK_TRUE};
  const VkPhysicalDeviceDataGraphFeaturesARM graphs{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DATA_GRAPH_FEATURES_ARM,
      .pNext = &tensors,
      .dataGraph = VK_TRUE,
      .dataGraphShaderModule = VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queues{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &graphs,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  check(vkCreateDevice(physical, &info, nullptr, &device), "create a device");
  vkGetDeviceQueue(device, family, 0, &queue);
}

VkDeviceMemory Gpu::allocate(const VkMemoryRequirements& needs, bool is_for_host) {
  const VkMemoryPropertyFlags wanted =
      is_for_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((needs.memoryTypeBits >> type & 1) != 0 &&
        (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
      return make(vkAllocateMemory, vkFreeMemory,
                  {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type});
    }
  }
  throw std::runtime_error("the device has no suitable memory");
}

void* Gpu::map(VkDeviceMemory memory) const {
  void* data = nullptr;
  check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &data), "map memory");
  return data;
}

VkShaderModule Gpu::load_module(const std::string& name) {
  const std::filesystem::path path =
      std::filesystem::canonical("/proc/self/exe").replace_filename(name);
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.empty()) {
    throw std::runtime_error("cannot read " + path.string());
  }
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  const size_t size = words.size() * sizeof(uint32_t);
  std::memcpy(words.data(), bytes.data(), size);
  return make(vkCreateShaderModule, vkDestroyShaderModule,
              {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, size, words.data()});
}

void Gpu::run(const std::function<void(VkCommandBuffer)>& record, VkSemaphore wait,
              VkSemaphore signal) const {
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(commands_, &begin), "begin recording");
  record(commands_);
  check(vkEndCommandBuffer(commands_), "record commands");
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .waitSemaphoreCount = wait != VK_NULL_HANDLE ? 1U : 0U,
                           .pWaitSemaphores = &wait,
                           .pWaitDstStageMask = &stage,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands_,
                           .signalSemaphoreCount = signal != VK_NULL_HANDLE ? 1U : 0U,
                           .pSignalSemaphores = &signal};
  check(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE), "submit commands");
  check(vkQueueWaitIdle(queue), "wait for the queue");
}

void transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier2 barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                      .srcStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                      .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
                                      .dstStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                      .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT |
                                                       VK_ACCESS_2_MEMORY_WRITE_BIT,
                                      .oldLayout = from,
                                      .newLayout = to,
                                      .image = image,
                                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  const VkDependencyInfo info{.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                              .imageMemoryBarrierCount = 1,
                              .pImageMemoryBarriers = &barrier};
  vkCmdPipelineBarrier2(commands, &info);
}
