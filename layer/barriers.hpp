// To the driver, a data graph is a compute shader.
#pragma once

#include <vulkan/vulkan_core.h>

namespace sennit::layer {

inline VkFlags64 with_bit_replaced(VkFlags64 flags, VkFlags64 from, VkFlags64 to) {
  return (flags & from) != 0 ? (flags & ~from) | to : flags;
}

inline VkPipelineStageFlags2 translate_stages(VkPipelineStageFlags2 stages) {
  return with_bit_replaced(stages, VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM,
                           VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT);
}

} // namespace sennit::layer
