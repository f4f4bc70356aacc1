// The client's instance, device and command buffers.
#include "client.hpp"

#include "base/text.hpp"

#include <cstdlib>

namespace sennit::test {
namespace {

void offer_layer() {
  static const bool is_offered = [] {
    const char* const others = std::getenv("VK_ADD_LAYER_PATH");
    setenv("VK_ADD_LAYER_PATH", text(SENNIT_LAYER_FOLDER, ':', others ? others : "").c_str(), 1);
    return setenv("SENNIT_CACHE_DIR", "", 1) == 0;
  }();
  ASSERT_TRUE(is_offered);
}

} // namespace

void Client::create_instance(uint32_t version) {
  offer_layer();
  setenv("SENNIT_LAYER_DEVICE", GetParam().c_str(), 1);
  const char* const layers[]{"VK_LAYER_SENNIT_data_graph", "VK_LAYER_KHRONOS_validation"};
  const VkValidationFeatureEnableEXT hazards =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT checks{type_of<VkValidationFeaturesEXT>, nullptr, 1, &hazards};
  const VkApplicationInfo application{.sType = type_of<VkApplicationInfo>, .apiVersion = version};
  const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkInstanceCreateInfo info{
      type_of<VkInstanceCreateInfo>, &checks, 0, &application, 2, layers, 1, &extension};
  ASSERT_VK(vkCreateInstance(&info, nullptr, &instance));

  const VkDebugUtilsMessengerCreateInfoEXT listener{
      .sType = type_of<VkDebugUtilsMessengerCreateInfoEXT>,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback =
          [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
            const std::scoped_lock lock(static_cast<Client*>(self)->mutex_);
            static_cast<Client*>(self)->messages_ += text(data->pMessage, '\n');
            return VK_FALSE;
          },
      .pUserData = this};
  ASSERT_VK(reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
      instance, "vkCreateDebugUtilsMessengerEXT"))(instance, &listener, nullptr, &messenger_));
  uint32_t count = 1;
  ASSERT_GE(vkEnumeratePhysicalDevices(instance, &count, &physical), VK_SUCCESS);
}

VkResult Client::create_device(const void* features, const std::vector<const char*>& extensions) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queues{
      type_of<VkDeviceQueueCreateInfo>, nullptr, 0, 0, 1, &priority};
  const VkDeviceCreateInfo info{.sType = type_of<VkDeviceCreateInfo>,
                                .pNext = features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  const VkResult result = vkCreateDevice(physical, &info, nullptr, &device);
  if (result == VK_SUCCESS) {
    vkGetDeviceQueue(device, 0, 0, &queue);
  }
  return result;
}

void Client::SetUp() {
  ASSERT_NO_FATAL_FAILURE(create_instance());
  // Every feature of these structures that the device has.
  VkPhysicalDeviceMaintenance5Features inline_modules{
      type_of<VkPhysicalDeviceMaintenance5Features>};
  VkPhysicalDeviceDataGraphFeaturesARM graphs{type_of<decltype(graphs)>, &inline_modules};
  VkPhysicalDeviceTensorFeaturesARM tensors{type_of<decltype(tensors)>, &graphs};
  VkPhysicalDeviceVulkan13Features v13{type_of<decltype(v13)>, &tensors};
  VkPhysicalDeviceVulkan12Features v12{type_of<decltype(v12)>, &v13};
  VkPhysicalDeviceFeatures2 all{type_of<decltype(all)>, &v12};
  vkGetPhysicalDeviceFeatures2(physical, &all);
  ASSERT_VK(create_device(&all, {VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME,
                                 VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME,
                                 VK_KHR_MAINTENANCE_5_EXTENSION_NAME,
                                 VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME,
                                 VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME}));
}

void Client::TearDown() {
  if (device != VK_NULL_HANDLE) {
    EXPECT_VK(vkDeviceWaitIdle(device));
    for (; !clean_up_.empty(); clean_up_.pop_back()) {
      clean_up_.back()();
    }
    vkDestroyDevice(device, nullptr);
  }
  EXPECT_EQ(take_messages(), "");
  if (instance != VK_NULL_HANDLE) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger_, nullptr);
    vkDestroyInstance(instance, nullptr);
  }
}

std::string Client::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, "");
}

VkCommandBuffer Client::record(const Recorder& recorder, VkResult result,
                               VkCommandBufferLevel level) {
  const VkCommandBufferAllocateInfo allocation{
      type_of<VkCommandBufferAllocateInfo>, nullptr,
      make(vkCreateCommandPool, vkDestroyCommandPool,
           {.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT}),
      level, 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  EXPECT_VK(vkAllocateCommandBuffers(device, &allocation, &commands));
  const VkCommandBufferInheritanceInfo nothing{type_of<VkCommandBufferInheritanceInfo>};
  const VkCommandBufferBeginInfo begin{type_of<VkCommandBufferBeginInfo>, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
  EXPECT_VK(vkBeginCommandBuffer(commands, &begin));
  recorder(commands);
  EXPECT_EQ(vkEndCommandBuffer(commands), result);
  return commands;
}

void Client::submit_and_wait(VkCommandBuffer commands) {
  const VkSubmitInfo batch{
      .sType = type_of<VkSubmitInfo>, .commandBufferCount = 1, .pCommandBuffers = &commands};
  VkFence fence = make(vkCreateFence, vkDestroyFence, {});
  ASSERT_VK(vkQueueSubmit(queue, 1, &batch, fence));
  ASSERT_VK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
}

void Client::dispatch(VkCommandBuffer commands, const Graph& graph, VkDescriptorSet set) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM, graph.pipeline);
  if (set != VK_NULL_HANDLE) {
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM, graph.layout.pipeline,
                            0, 1, &set, 0, nullptr);
  }
  COMMAND(vkCmdDispatchDataGraphARM)(commands, graph.session, nullptr);
  barrier(commands);
}

void Client::bind_shader(VkCommandBuffer commands, VkPipeline shader, const Layout& layout,
                         VkDescriptorSet set) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.pipeline, 0, 1, &set, 0,
                          nullptr);
}

void Client::compute(VkCommandBuffer commands, uint32_t groups) {
  vkCmdDispatch(commands, groups, 1, 1);
  barrier(commands);
}

void Client::copy_tensor(VkCommandBuffer commands, const BoundTensor& from, const BoundTensor& to) {
  const VkTensorCopyARM all{type_of<VkTensorCopyARM>};
  const VkCopyTensorInfoARM info{
      type_of<VkCopyTensorInfoARM>, nullptr, from.handle, to.handle, 1, &all};
  COMMAND(vkCmdCopyTensorARM)(commands, &info);
}

void Client::barrier(VkCommandBuffer commands) {
  constexpr VkPipelineStageFlags2 stages = VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM |
                                           VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT |
                                           VK_PIPELINE_STAGE_2_TRANSFER_BIT;
  constexpr VkAccessFlags2 writes = VK_ACCESS_2_DATA_GRAPH_WRITE_BIT_ARM |
                                    VK_ACCESS_2_SHADER_WRITE_BIT | VK_ACCESS_2_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier2 all{type_of<VkMemoryBarrier2>,
                             nullptr,
                             stages,
                             writes,
                             stages | VK_PIPELINE_STAGE_2_HOST_BIT,
                             writes | VK_ACCESS_2_MEMORY_READ_BIT};
  const VkDependencyInfo info{type_of<VkDependencyInfo>, nullptr, 0, 1, &all};
  vkCmdPipelineBarrier2(commands, &info);
}

} // namespace sennit::test
