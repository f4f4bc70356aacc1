#include "sessions.hpp"

#include "base/allocation.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

constexpr size_t most_recent_executions = 16;

VkResult create_session(Device& device, const VkDataGraphPipelineSessionCreateInfoARM* info,
                        const VkAllocationCallbacks*, VkDataGraphPipelineSessionARM* handle) {
  if (info->flags != 0) {
    fail_unsupported("protected sessions are not supported");
  }
  *handle = device.sessions.add(
      std::make_shared<Session>(device, device.graphs.at(info->dataGraphPipeline)));
  return VK_SUCCESS;
}

void destroy_session(Device& device, VkDataGraphPipelineSessionARM session,
                     const VkAllocationCallbacks*) {
  device.sessions.remove(session);
}

VkResult list_bind_points(Device&, const VkDataGraphPipelineSessionBindPointRequirementsInfoARM*,
                          uint32_t* count,
                          VkDataGraphPipelineSessionBindPointRequirementARM* points) {
  const VkDataGraphPipelineSessionBindPointRequirementARM transient{
      .bindPoint = VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TRANSIENT_ARM,
      .bindPointType = VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TYPE_MEMORY_ARM,
      .numObjects = 1};
  return enumerate(std::vector{transient}, count, points,
                   answer<VkDataGraphPipelineSessionBindPointRequirementARM>);
}

void get_requirements(Device& device,
                      const VkDataGraphPipelineSessionMemoryRequirementsInfoARM* info,
                      VkMemoryRequirements2* requirements) {
  device.sessions.at(info->session)->memory().get_requirements(*requirements);
  VkDeviceSize& alignment = requirements->memoryRequirements.alignment;
  alignment = std::max<VkDeviceSize>(alignment, cache_line_bytes);
}

VkResult bind_memory(Device& device, uint32_t count,
                     const VkBindDataGraphPipelineSessionMemoryInfoARM* infos) {
  for (const VkBindDataGraphPipelineSessionMemoryInfoARM& info : std::span(infos, count)) {
    with_context("the session",
                 [&] { device.sessions.at(info.session)->bind(info.memory, info.memoryOffset); });
  }
  return VK_SUCCESS;
}

} // namespace

Session::Session(Device& device, std::shared_ptr<const GraphPipeline> graph)
    : way_(device.way), pipeline_(std::move(graph)),
      memory_(device, {.size = pipeline_->session_bytes}) {}

void Session::bind(VkDeviceMemory memory, VkDeviceSize offset) {
  memory_.bind(memory, offset);
  if (way_ == Way::cpu) {
    on_cpu_.emplace(pipeline_->plan, std::span(memory_.host_address(), pipeline_->arena_bytes));
  }
}

void Session::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  on_cpu_.value().run(inputs, outputs);
}

std::shared_ptr<const VulkanExecution> Session::execution_for(const BoundTensors& tensors) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(recent_, [&](const Bound& bound) {
    return std::ranges::equal(bound.tensors, tensors, {}, [](auto& weak) { return weak.lock(); });
  });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
  } else {
    recent_.push_front({{tensors.begin(), tensors.end()}, make_execution(tensors)});
    recent_.resize(std::min(recent_.size(), most_recent_executions));
  }
  return recent_.front().execution;
}

std::shared_ptr<const VulkanExecution> Session::make_execution(const BoundTensors& tensors) const {
  std::vector<VulkanRange> inputs;
  std::vector<VulkanRange> outputs;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const GraphResource& resource = pipeline_->resources[i];
    const Buffer& buffer = resource.staging ? memory_ : tensors[i]->buffer;
    const VkDeviceSize offset = resource.staging.value_or(0);
    (resource.is_output ? outputs : inputs)
        .push_back({buffer.handle(), offset, buffer.bytes() - offset});
  }
  return std::make_shared<VulkanExecution>(pipeline_->plan, inputs, outputs,
                                           VulkanRange{memory_.handle(), 0, memory_.bytes()});
}

Hooks session_hooks() {
  return {SENNIT_HOOK(vkCreateDataGraphPipelineSessionARM, create_session),
          SENNIT_HOOK(vkDestroyDataGraphPipelineSessionARM, destroy_session),
          SENNIT_HOOK(vkGetDataGraphPipelineSessionBindPointRequirementsARM, list_bind_points),
          SENNIT_HOOK(vkGetDataGraphPipelineSessionMemoryRequirementsARM, get_requirements),
          SENNIT_HOOK(vkBindDataGraphPipelineSessionMemoryARM, bind_memory)};
}

} // namespace sennit::layer
