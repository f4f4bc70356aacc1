// Pipelines, descriptors and push constants: kept by the layer for graphs, and logged for the rest.
#include "command_buffer.hpp"
#include "descriptors.hpp"

namespace sennit::layer {
namespace {

constexpr VkPipelineBindPoint graphs = VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM;

/// Sennit's shaders leave other pipelines alone. Binding one again would undo dynamic state that
/// was set after it, which is logged only where command buffers may be cut.
void bind_code(CommandBuffer& commands, bool is_compute, StateLog::Command command,
               const StateLog::Key& key) {
  if (is_compute || commands.device.may_cut) {
    commands.set_state(std::move(command), key);
  } else {
    command(commands.part);
  }
}

void bind_pipeline(CommandBuffer& commands, VkPipelineBindPoint point, VkPipeline pipeline) {
  if (point == graphs) {
    commands.graph = commands.device.graphs.at(pipeline);
    return;
  }
  const auto next = commands.vk.vkCmdBindPipeline;
  bind_code(commands, point == VK_PIPELINE_BIND_POINT_COMPUTE,
            [=](VkCommandBuffer part) { next(part, point, pipeline); }, {"pipeline", point, 0, 0});
}

void bind_shaders(CommandBuffer& commands, uint32_t count, const VkShaderStageFlagBits* stages,
                  const VkShaderEXT* shaders) {
  const auto next = commands.vk.vkCmdBindShadersEXT;
  for (uint32_t i = 0; i < count; ++i) {
    const VkShaderStageFlagBits stage = stages[i];
    VkShaderEXT shader = shaders != nullptr ? shaders[i] : VK_NULL_HANDLE;
    bind_code(commands, stage == VK_SHADER_STAGE_COMPUTE_BIT,
              [=](VkCommandBuffer part) { next(part, 1, &stage, &shader); },
              {"shader", stage, 0, 0});
  }
}

void bind_sets(CommandBuffer& commands, VkPipelineBindPoint point, VkPipelineLayout layout,
               uint32_t first, uint32_t count, const VkDescriptorSet* sets, uint32_t offset_count,
               const uint32_t* offsets) {
  if (point == graphs) {
    for (uint32_t i = 0; i < count; ++i) {
      commands.graph_sets[first + i] = commands.device.sets.find(sets[i]);
    }
    return;
  }
  commands.set_state(
      [=, next = commands.vk.vkCmdBindDescriptorSets, kept = std::vector(sets, sets + count),
       dynamic = std::vector(offsets, offsets + offset_count)](VkCommandBuffer part) {
        next(part, point, layout, first, count, kept.data(), offset_count, dynamic.data());
      },
      StateLog::Key{"sets", point, first, count});
}

void push_constants(CommandBuffer& commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                    uint32_t offset, uint32_t size, const void* values) {
  commands.set_state(
      [=, next = commands.vk.vkCmdPushConstants,
       kept = std::string(static_cast<const char*>(values), size)](VkCommandBuffer part) {
        next(part, layout, stages, offset, size, kept.data());
      },
      StateLog::Key{"constants", stages, offset, size});
}

/// Records `command`, which pushes `writes`, and logs it if those will still be valid.
void record_push(CommandBuffer& commands, const DescriptorWrites& writes,
                 StateLog::Command command) {
  if (writes.is_self_contained()) {
    commands.set_state(std::move(command));
  } else {
    command(commands.part);
    commands.has_unlogged_push = true;
  }
}

void push_writes(CommandBuffer& commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                 uint32_t index, const DescriptorWrites& writes) {
  if (point != graphs) {
    const auto next = commands.vk.vkCmdPushDescriptorSet;
    return record_push(commands, writes, [=](VkCommandBuffer part) {
      next(part, point, layout, index, writes.list().size(), writes.list().data());
    });
  }
  const auto set_layouts = commands.device.pipeline_layouts.at(layout);
  require(index < set_layouts->size() && (*set_layouts)[index], "set ", index,
          " has nothing that a graph can use");
  std::shared_ptr<DescriptorSet>& set = commands.graph_sets[index];
  // Pushes add to each other, and a set without a pool is the result of earlier ones.
  if (!set || set->pool != VK_NULL_HANDLE) {
    set = std::make_shared<DescriptorSet>();
  }
  set->layout = (*set_layouts)[index];
  writes.note_views(commands.device, set.get());
}

void push_set(CommandBuffer& commands, VkPipelineBindPoint point, VkPipelineLayout layout,
              uint32_t index, uint32_t count, const VkWriteDescriptorSet* writes) {
  push_writes(commands, point, layout, index, {commands.device, {writes, count}});
}

void push_template(CommandBuffer& commands, VkDescriptorUpdateTemplate handle,
                   VkPipelineLayout layout, uint32_t index, const void* data) {
  const auto pattern = commands.device.templates.at(handle);
  push_writes(commands, pattern->bind_point, layout, index,
              {commands.device, *pattern, VK_NULL_HANDLE, data});
}

// Vulkan 1.4's forms name shader stages in place of a bind point, and graphs have no stage.

void bind_sets_2(CommandBuffer& commands, const VkBindDescriptorSetsInfo* info) {
  Copies copies;
  VkBindDescriptorSetsInfo kept = *info;
  kept.pNext = nullptr;
  copies.replace(kept.pDescriptorSets, kept.descriptorSetCount);
  copies.replace(kept.pDynamicOffsets, kept.dynamicOffsetCount);
  commands.set_state(
      [kept, copies, next = commands.vk.vkCmdBindDescriptorSets2](VkCommandBuffer part) {
        next(part, &kept);
      },
      StateLog::Key{"sets 2", kept.stageFlags, kept.firstSet, kept.descriptorSetCount});
}

void push_constants_2(CommandBuffer& commands, const VkPushConstantsInfo* info) {
  push_constants(commands, info->layout, info->stageFlags, info->offset, info->size, info->pValues);
}

void push_set_2(CommandBuffer& commands, const VkPushDescriptorSetInfo* info) {
  const DescriptorWrites writes(commands.device,
                                {info->pDescriptorWrites, info->descriptorWriteCount});
  const auto next = commands.vk.vkCmdPushDescriptorSet2;
  record_push(commands, writes, [writes, kept = *info, next](VkCommandBuffer part) {
    VkPushDescriptorSetInfo translated = kept;
    translated.pNext = nullptr;
    translated.pDescriptorWrites = writes.list().data();
    next(part, &translated);
  });
}

void push_template_2(CommandBuffer& commands, const VkPushDescriptorSetWithTemplateInfo* info) {
  push_template(commands, info->descriptorUpdateTemplate, info->layout, info->set, info->pData);
}

} // namespace

Hooks binding_hooks() {
  return {SENNIT_HOOK(vkCmdBindPipeline, bind_pipeline),
          SENNIT_HOOK(vkCmdBindShadersEXT, bind_shaders),
          SENNIT_HOOK(vkCmdBindDescriptorSets, bind_sets),
          SENNIT_HOOK(vkCmdBindDescriptorSets2, bind_sets_2),
          SENNIT_HOOK(vkCmdPushConstants, push_constants),
          SENNIT_HOOK(vkCmdPushConstants2, push_constants_2),
          SENNIT_HOOK(vkCmdPushDescriptorSet, push_set),
          SENNIT_HOOK(vkCmdPushDescriptorSet2, push_set_2),
          SENNIT_HOOK(vkCmdPushDescriptorSetWithTemplate, push_template),
          SENNIT_HOOK(vkCmdPushDescriptorSetWithTemplate2, push_template_2)};
}

} // namespace sennit::layer
