// A data graph, compiled for the tensors that the application describes.
#pragma once

#include "device.hpp"
#include "tensor_layout.hpp"

#include <sennit/sennit.hpp>

namespace sennit::layer {

/// How a pipeline expects an image.
struct ImageResource {
  VkFormat format;
  VkImageLayout layout;
};

/// An input or output.
struct GraphResource {
  /// Such as "input 'image' (set 0, binding 1)".
  std::string title;
  DescriptorBinding binding;
  uint32_t array_element = 0;
  bool is_output = false;
  /// As described, with the element type that the graph has.
  TensorLayout layout;
  /// What the plan takes or gives. An output may be larger than its resource.
  TensorType type;
  /// Plans take packed tensors. Any other is copied through this place in the session's memory.
  std::optional<VkDeviceSize> staging;
  /// An input that the plan never reads needs no descriptor.
  bool is_used = true;
  /// Absent for a tensor. The plan takes an image as rows x columns x channels, and it is staged.
  std::optional<ImageResource> image;
};

/// What a pipeline is compiled from.
struct GraphSource {
  std::string name;
  Model model;
  /// Equal for equal models.
  std::string identity;
  /// The model's inputs, and then its outputs.
  std::vector<GraphResource> resources;
  std::map<uint32_t, Tensor> constants;
  std::vector<std::string> warnings;
};

struct GraphPipeline {
  Plan plan;
  /// The plan's inputs, and then its outputs.
  std::vector<GraphResource> resources;
  /// The arena is at the start of the session's memory.
  VkDeviceSize arena_bytes = 0;
  VkDeviceSize session_bytes = 0;
  std::string log;
  /// For traces, as is the next.
  std::string name;
  std::vector<StepReport> steps;
  bool was_cached = false;
};

/// SPIR-V's integers have no sign, so any of the right size will do for them.
bool can_stand_for(ElementType given, ElementType declared);

/// Null if there is none. Without `element`, that of any element of the binding.
const VkDataGraphPipelineResourceInfoARM*
find_resource_info(const VkDataGraphPipelineCreateInfoARM& info, DescriptorBinding binding,
                   std::optional<uint32_t> element);

/// Absent if `info` forbids compiling, and the cache does not have the graph.
std::optional<GraphPipeline> compile_graph(const Device& device, VkPipelineCache cache,
                                           const VkDataGraphPipelineCreateInfoARM& info);

} // namespace sennit::layer
