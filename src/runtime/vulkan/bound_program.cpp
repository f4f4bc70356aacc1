#include "runtime/vulkan/bound_program.hpp"

#include "runtime/vulkan/commands.hpp"

namespace sennit::vulkan {

BoundProgram::BoundProgram(const Program& program, const Places& places)
    : program_(program), sets_(program.dispatches.size()) {
  if (sets_.empty()) {
    return;
  }
  allocate_sets();
  const Device& device = *program.device;
  for (size_t index = 0; index < sets_.size(); ++index) {
    std::vector<VkDescriptorBufferInfo> ranges;
    for (const BufferRange& range : program.dispatches[index].buffers) {
      ranges.push_back(resolve(range, places));
    }
    // A write that is longer than its binding goes on into the next ones.
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = sets_[index],
                                     .descriptorCount = static_cast<uint32_t>(ranges.size()),
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = ranges.data()};
    device.vk.vkUpdateDescriptorSets(device.handle, ranges.empty() ? 0 : 1, &write, 0, nullptr);
  }
}

void BoundProgram::allocate_sets() {
  constexpr std::string_view action = "allocate descriptor sets";
  const Device& device = *program_.device;
  // A pool may not be empty.
  VkDescriptorPoolSize buffers{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
  std::vector<VkDescriptorSetLayout> layouts;
  for (const Dispatch& dispatch : program_.dispatches) {
    buffers.descriptorCount += dispatch.buffers.size();
    layouts.push_back(program_.pipelines[dispatch.shader]->set_layout.get());
  }
  const auto count = static_cast<uint32_t>(layouts.size());
  pool_ = device.make(device.vk.vkCreateDescriptorPool, device.vk.vkDestroyDescriptorPool,
                      {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                       .maxSets = count,
                       .poolSizeCount = 1,
                       .pPoolSizes = &buffers},
                      action);
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                         pool_.get(), count, layouts.data()};
  check(device.vk.vkAllocateDescriptorSets(device.handle, &info, sets_.data()), action);
}

VkDescriptorBufferInfo BoundProgram::resolve(const BufferRange& range, const Places& places) const {
  Address base = places.arena;
  if (range.space == runtime::Space::input) {
    base = places.inputs[range.index];
  } else if (range.space == runtime::Space::output) {
    base = places.outputs[range.index];
  } else if (range.space == runtime::Space::constant) {
    const UploadedConstant& constant = program_.constants[range.index];
    base = constant.block->at(constant.offset);
  }
  return {base.buffer, base.offset + range.offset, range.bytes};
}

void BoundProgram::record(VkCommandBuffer commands) const {
  for (const Wave& wave : program_.waves) {
    if (&wave != &program_.waves.front()) {
      record_barrier(*program_.device, commands, Agent::shader, Agent::shader);
    }
    for (const size_t index : wave) {
      record_dispatch(commands, index);
    }
  }
}

void BoundProgram::record_dispatch(VkCommandBuffer commands, size_t index) const {
  const DeviceFunctions& vk = program_.device->vk;
  const Dispatch& dispatch = program_.dispatches[index];
  const Pipeline& pipeline = *program_.pipelines[dispatch.shader];
  vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
  vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0, 1,
                             &sets_[index], 0, nullptr);
  const std::span words(dispatch.push_constants);
  vk.vkCmdPushConstants(commands, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        words.size_bytes(), words.data());
  vk.vkCmdDispatch(commands, dispatch.groups, 1, 1);
}

} // namespace sennit::vulkan
