// Creating data graph pipelines, and their properties.
#include "graph.hpp"

#include <chrono>

namespace sennit::layer {
namespace {

void give_feedback(const VkDataGraphPipelineCreateInfoARM& info, bool was_cached,
                   std::chrono::nanoseconds duration) {
  if (const auto* wish = find_in<VkPipelineCreationFeedbackCreateInfo>(info.pNext)) {
    VkPipelineCreationFeedback& feedback = *wish->pPipelineCreationFeedback;
    feedback = {VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT, static_cast<uint64_t>(duration.count())};
    if (was_cached) {
      feedback.flags |= VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT;
    }
  }
}

VkResult create_pipeline(Device& device, VkPipelineCache cache,
                         const VkDataGraphPipelineCreateInfoARM& info, VkPipeline& handle) try {
  const auto start = std::chrono::steady_clock::now();
  std::optional<GraphPipeline> pipeline = compile_graph(device, cache, info);
  if (!pipeline) {
    return VK_PIPELINE_COMPILE_REQUIRED;
  }
  give_feedback(info, pipeline->was_cached, std::chrono::steady_clock::now() - start);
  handle = device.graphs.add(std::make_shared<GraphPipeline>(std::move(*pipeline)));
  return VK_SUCCESS;
} catch (const std::exception& error) {
  const VkResult result = device.fail();
  const std::scoped_lock lock(device.mutex);
  device.failure_logs[std::this_thread::get_id()] = text("error: ", error.what(), '\n');
  return result;
}

VkResult create_pipelines(Device& device, VkDeferredOperationKHR deferred, VkPipelineCache cache,
                          uint32_t count, const VkDataGraphPipelineCreateInfoARM* infos,
                          const VkAllocationCallbacks*, VkPipeline* pipelines) {
  std::fill_n(pipelines, count, VK_NULL_HANDLE);
  VkResult worst = deferred != VK_NULL_HANDLE ? VK_OPERATION_NOT_DEFERRED_KHR : VK_SUCCESS;
  for (uint32_t i = 0; i < count; ++i) {
    const VkResult result = create_pipeline(device, cache, infos[i], pipelines[i]);
    if (result == VK_SUCCESS) {
      continue;
    }
    worst = worst < VK_SUCCESS ? worst : result;
    if ((infos[i].flags & VK_PIPELINE_CREATE_2_EARLY_RETURN_ON_FAILURE_BIT) != 0) {
      break;
    }
  }
  return worst;
}

void destroy_pipeline(Device& device, VkPipeline pipeline, const VkAllocationCallbacks* allocator) {
  if (!device.graphs.remove(pipeline)) {
    device.vk.vkDestroyPipeline(device.handle, pipeline, allocator);
  }
}

VkResult list_properties(Device&, const VkDataGraphPipelineInfoARM*, uint32_t* count,
                         VkDataGraphPipelinePropertyARM* properties) {
  return enumerate(std::vector{VK_DATA_GRAPH_PIPELINE_PROPERTY_CREATION_LOG_ARM}, count,
                   properties);
}

/// A creation that fails leaves a null handle, so that stands for the thread's last failure.
std::string log_of(Device& device, VkPipeline pipeline) {
  if (pipeline != VK_NULL_HANDLE) {
    return device.graphs.at(pipeline)->log;
  }
  const std::scoped_lock lock(device.mutex);
  return device.failure_logs[std::this_thread::get_id()];
}

VkResult get_properties(Device& device, const VkDataGraphPipelineInfoARM* info, uint32_t count,
                        VkDataGraphPipelinePropertyQueryResultARM* queries) {
  const std::string log = log_of(device, info->dataGraphPipeline);
  const size_t bytes = log.size() + 1;
  VkResult result = VK_SUCCESS;
  for (VkDataGraphPipelinePropertyQueryResultARM& query : std::span(queries, count)) {
    require(query.property == VK_DATA_GRAPH_PIPELINE_PROPERTY_CREATION_LOG_ARM,
            "a pipeline has no property but its creation log");
    query.isText = VK_TRUE;
    query.dataSize = query.pData != nullptr ? std::min(query.dataSize, bytes) : bytes;
    if (query.pData != nullptr && query.dataSize != 0) {
      *std::copy_n(log.begin(), query.dataSize - 1, static_cast<char*>(query.pData)) = 0;
    }
    result = query.dataSize < bytes ? VK_INCOMPLETE : result;
  }
  return result;
}

} // namespace

Hooks graph_pipeline_hooks() {
  return {SENNIT_HOOK(vkCreateDataGraphPipelinesARM, create_pipelines),
          SENNIT_HOOK(vkDestroyPipeline, destroy_pipeline),
          SENNIT_HOOK(vkGetDataGraphPipelineAvailablePropertiesARM, list_properties),
          SENNIT_HOOK(vkGetDataGraphPipelinePropertiesARM, get_properties)};
}

} // namespace sennit::layer
