#include "sessions.hpp"

#include "base/allocation.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

constexpr size_t most_recent_executions = 16;

VkResult create_session(Device& device, const VkDataGraphPipelineSessionCreateInfoARM* info,
                        const VkAllocationCallbacks*, VkDataGraphPipelineSessionARM* handle) {
  // Optical flow reads both pictures in every dispatch, and so needs no cache.
  if ((info->flags & ~VK_DATA_GRAPH_PIPELINE_SESSION_CREATE_OPTICAL_FLOW_CACHE_BIT_ARM) != 0) {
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
    : device_(device), pipeline_(std::move(graph)),
      memory_(
          std::make_shared<Buffer>(device, VkBufferCreateInfo{.size = pipeline_->session_bytes})) {}

void Session::bind(VkDeviceMemory memory, VkDeviceSize offset) {
  memory_->bind(memory, offset);
  if (device_.way == Way::cpu) {
    on_cpu_.emplace(pipeline_->plan, std::span(memory_->host_address(), pipeline_->arena_bytes));
  }
}

Place Session::staging_place(size_t resource, const std::string& surprise) {
  const GraphResource& staged = pipeline_->resources[resource];
  if (staged.staging) {
    return {memory_, *staged.staging};
  }
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Buffer>& own = own_staging_[resource];
  if (!own) {
    const VkDeviceSize bytes = round_up(staged.type.bytes(), sizeof(uint32_t));
    const auto buffer = std::make_shared<Buffer>(device_, VkBufferCreateInfo{.size = bytes});
    buffer->allocate();
    own = buffer;
    device_.physical.instance.warn(text(staged.title, ' ', surprise));
  }
  return {own};
}

std::shared_ptr<const VulkanExecution> Session::execution_for(const std::vector<Place>& places) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(recent_, [&](const Bound& bound) {
    return std::ranges::equal(bound.places, places, {},
                              [](auto& weak) { return Place{weak.first.lock(), weak.second}; });
  });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
  } else {
    recent_.push_front(make_execution(places));
    recent_.resize(std::min(recent_.size(), most_recent_executions));
  }
  return recent_.front().execution;
}

Session::Bound Session::make_execution(const std::vector<Place>& places) const {
  Bound bound;
  std::vector<VulkanRange> inputs;
  std::vector<VulkanRange> outputs;
  for (size_t i = 0; const auto& [buffer, offset] : places) {
    bound.places.emplace_back(buffer, offset);
    (pipeline_->resources[i++].is_output ? outputs : inputs)
        .push_back({buffer->handle(), offset, buffer->bytes() - offset});
  }
  bound.execution = std::make_shared<VulkanExecution>(
      pipeline_->plan, inputs, outputs, VulkanRange{memory_->handle(), 0, memory_->bytes()});
  return bound;
}

Hooks session_hooks() {
  return {SENNIT_HOOK(vkCreateDataGraphPipelineSessionARM, create_session),
          SENNIT_HOOK(vkDestroyDataGraphPipelineSessionARM, destroy_session),
          SENNIT_HOOK(vkGetDataGraphPipelineSessionBindPointRequirementsARM, list_bind_points),
          SENNIT_HOOK(vkGetDataGraphPipelineSessionMemoryRequirementsARM, get_requirements),
          SENNIT_HOOK(vkBindDataGraphPipelineSessionMemoryARM, bind_memory)};
}

} // namespace sennit::layer
