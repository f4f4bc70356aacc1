// The client's tensors, shaders and graphs.
#include "client.hpp"

#include "spirv/glsl.hpp"

#include <bit>
#include <fstream>

namespace sennit::test {
namespace {

VkShaderModuleCreateInfo module_info(const spirv::Words& words) {
  return {type_of<VkShaderModuleCreateInfo>, nullptr, 0, words.size() * sizeof(uint32_t),
          words.data()};
}

} // namespace

Floats mix(const Floats& pixels) {
  Floats mixed = pixels;
  for (int round = 0; round < 2; ++round) {
    for (size_t i = 0; i < mixed.size(); i += 3) {
      const float r = mixed[i];
      const float g = mixed[i + 1];
      const float b = mixed[i + 2];
      mixed[i] = r + 2 * g + 1;
      mixed[i + 1] = -g + 3 * b - 2;
      mixed[i + 2] = 2 * r + b + 3;
    }
  }
  return mixed;
}

Floats numbers(size_t count, int seed) {
  Floats values;
  for (size_t i = 0; i < count; ++i) {
    values.push_back(static_cast<float>((i * 7 + seed * 5) % 23) - 11);
  }
  return values;
}

VkTensorDescriptionARM Description::get() const {
  return {.sType = type_of<VkTensorDescriptionARM>,
          .tiling = aliases_image ? tiling : VK_TENSOR_TILING_LINEAR_ARM,
          .format = format,
          .dimensionCount = static_cast<uint32_t>(shape.size()),
          .pDimensions = shape.data(),
          .pStrides = strides.empty() ? nullptr : strides.data(),
          .usage = VK_TENSOR_USAGE_SHADER_BIT_ARM | VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM |
                   VK_TENSOR_USAGE_TRANSFER_SRC_BIT_ARM | VK_TENSOR_USAGE_TRANSFER_DST_BIT_ARM |
                   (aliases_image ? VK_TENSOR_USAGE_IMAGE_ALIASING_BIT_ARM : 0)};
}

VkDeviceMemory Client::allocate(const VkMemoryRequirements& needs, std::span<std::byte>& bytes) {
  VkDeviceMemory memory =
      make(vkAllocateMemory, vkFreeMemory,
           {.allocationSize = needs.size,
            .memoryTypeIndex = static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))});
  void* data = nullptr;
  EXPECT_VK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &data));
  bytes = {static_cast<std::byte*>(data), needs.size};
  std::ranges::fill(bytes, std::byte{0});
  return memory;
}

BoundTensor Client::make_tensor(const Description& description, VkDeviceMemory memory) {
  const VkTensorDescriptionARM described = description.get();
  BoundTensor tensor{
      make(COMMAND(vkCreateTensorARM), COMMAND(vkDestroyTensorARM), {.pDescription = &described})};
  const VkTensorMemoryRequirementsInfoARM query{type_of<VkTensorMemoryRequirementsInfoARM>, nullptr,
                                                tensor.handle};
  VkMemoryRequirements2 needs{type_of<VkMemoryRequirements2>};
  COMMAND(vkGetTensorMemoryRequirementsARM)(device, &query, &needs);
  tensor.memory = memory ? memory : allocate(needs.memoryRequirements, tensor.bytes);
  const VkBindTensorMemoryInfoARM bind{type_of<VkBindTensorMemoryInfoARM>, nullptr, tensor.handle,
                                       tensor.memory};
  EXPECT_VK(COMMAND(vkBindTensorMemoryARM)(device, 1, &bind));
  tensor.view = make(COMMAND(vkCreateTensorViewARM), COMMAND(vkDestroyTensorViewARM),
                     {.tensor = tensor.handle, .format = description.format});
  return tensor;
}

Layout Client::make_layout(const std::vector<uint32_t>& counts, bool has_constants,
                           VkDescriptorSetLayoutCreateFlags flags, VkDescriptorType type) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const uint32_t count : counts) {
    bindings.push_back({static_cast<uint32_t>(bindings.size()), type, count, VK_SHADER_STAGE_ALL});
  }
  const bool is_late = (flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT) != 0;
  const std::vector<VkDescriptorBindingFlags> late(counts.size(),
                                                   VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT);
  const VkDescriptorSetLayoutBindingFlagsCreateInfo binding_flags{
      type_of<VkDescriptorSetLayoutBindingFlagsCreateInfo>, nullptr,
      static_cast<uint32_t>(late.size()), late.data()};
  Layout layout{make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                     {.pNext = is_late ? &binding_flags : nullptr,
                      .flags = flags,
                      .bindingCount = static_cast<uint32_t>(bindings.size()),
                      .pBindings = bindings.data()})};
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(float)};
  layout.pipeline = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                         {.setLayoutCount = 1,
                          .pSetLayouts = &layout.set,
                          .pushConstantRangeCount = has_constants ? 1U : 0U,
                          .pPushConstantRanges = &constants});
  return layout;
}

VkDescriptorSet Client::make_set(const Layout& layout, const std::vector<BoundTensor>& tensors) {
  const VkDescriptorPoolSize sizes[]{{VK_DESCRIPTOR_TYPE_TENSOR_ARM, 8},
                                     {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 8}};
  const VkDescriptorSetAllocateInfo allocation{
      type_of<VkDescriptorSetAllocateInfo>, nullptr,
      make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
           {.flags = VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT,
            .maxSets = 1,
            .poolSizeCount = 2,
            .pPoolSizes = sizes}),
      1, &layout.set};
  VkDescriptorSet set = VK_NULL_HANDLE;
  EXPECT_VK(vkAllocateDescriptorSets(device, &allocation, &set));
  update_set(set, tensors);
  return set;
}

void Client::update_set(VkDescriptorSet set, const std::vector<BoundTensor>& tensors) {
  std::vector<VkTensorViewARM> views;
  std::ranges::transform(tensors, std::back_inserter(views), &BoundTensor::view);
  const auto count = static_cast<uint32_t>(views.size());
  const VkWriteDescriptorSetTensorARM list{type_of<VkWriteDescriptorSetTensorARM>, nullptr, count,
                                           views.data()};
  const VkWriteDescriptorSet write{type_of<VkWriteDescriptorSet>, &list, set, 0, 0, count,
                                   VK_DESCRIPTOR_TYPE_TENSOR_ARM};
  vkUpdateDescriptorSets(device, count != 0 ? 1 : 0, &write, 0, nullptr);
}

VkPipeline Client::make_shader(const Layout& layout, const std::string& source,
                               const VkSpecializationInfo* specialization, bool is_inline) {
  const spirv::Words words = spirv::compile_glsl(R"(#version 460
    #extension GL_ARM_tensors : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_nonuniform_qualifier : require
    )" + source);
  const VkShaderModuleCreateInfo code = module_info(words);
  const VkComputePipelineCreateInfo info{
      .sType = type_of<VkComputePipelineCreateInfo>,
      .stage = {type_of<VkPipelineShaderStageCreateInfo>, is_inline ? &code : nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT,
                is_inline ? nullptr : make(vkCreateShaderModule, vkDestroyShaderModule, code),
                "main", specialization},
      .layout = layout.pipeline};
  VkPipeline pipeline = VK_NULL_HANDLE;
  EXPECT_VK(vkCreateComputePipelines(device, nullptr, 1, &info, nullptr, &pipeline));
  return own(pipeline, vkDestroyPipeline);
}

Graph Client::make_graph(const GraphRequest& request) {
  std::ifstream file(SENNIT_TEST_DIR "/" + request.file);
  spirv::Words words = spirv::assemble(std::string(std::istreambuf_iterator<char>(file), {}));
  if (request.damage) {
    request.damage(words);
  }
  layer::Copies copies;
  const auto keep = [&](const Description& description) {
    const VkTensorDescriptionARM described = description.get();
    return copies.keep(&described);
  };
  std::vector<Constant> values = request.constants;
  std::vector<VkDataGraphPipelineConstantARM> constants;
  for (const Constant& constant : values) {
    constants.push_back({type_of<VkDataGraphPipelineConstantARM>, keep(constant.description),
                         constant.id, constant.values.data()});
  }
  std::vector<VkDataGraphPipelineResourceInfoARM> resources;
  for (const Description& resource : request.resources) {
    resources.push_back({type_of<VkDataGraphPipelineResourceInfoARM>, keep(resource), 0,
                         static_cast<uint32_t>(resources.size())});
  }
  const VkShaderModuleCreateInfo code = module_info(words);
  const VkDataGraphPipelineShaderModuleCreateInfoARM stage{
      type_of<VkDataGraphPipelineShaderModuleCreateInfoARM>,
      request.is_inline ? &code : nullptr,
      request.is_inline ? nullptr : make(vkCreateShaderModule, vkDestroyShaderModule, code),
      request.entry_point,
      request.specialization,
      static_cast<uint32_t>(constants.size()),
      constants.data()};

  Graph graph{.layout = make_layout(request.counts, false, request.set_flags)};
  const VkDataGraphPipelineCreateInfoARM info{type_of<VkDataGraphPipelineCreateInfoARM>,
                                              &stage,
                                              request.flags,
                                              graph.layout.pipeline,
                                              static_cast<uint32_t>(resources.size()),
                                              resources.data()};
  create_pipeline(graph, info, request.cache);
  // The pipeline must have kept no pointer to these.
  for (Constant& constant : values) {
    std::ranges::fill(constant.values, 99);
  }
  return graph;
}

void Client::create_pipeline(Graph& graph, const VkDataGraphPipelineCreateInfoARM& info,
                             VkPipelineCache cache) {
  graph.result = COMMAND(vkCreateDataGraphPipelinesARM)(device, nullptr, cache, 1, &info, nullptr,
                                                        &graph.pipeline);
  if (graph.result <= VK_SUCCESS) {
    graph.log = read_log(graph.pipeline);
  }
  if (graph.pipeline != VK_NULL_HANDLE) {
    own(graph.pipeline, vkDestroyPipeline);
    add_session(graph);
  }
}

std::string Client::read_log(VkPipeline pipeline) {
  const VkDataGraphPipelineInfoARM which{type_of<VkDataGraphPipelineInfoARM>, nullptr, pipeline};
  VkDataGraphPipelinePropertyQueryResultARM query{type_of<decltype(query)>, nullptr,
                                                  VK_DATA_GRAPH_PIPELINE_PROPERTY_CREATION_LOG_ARM};
  EXPECT_VK(COMMAND(vkGetDataGraphPipelinePropertiesARM)(device, &which, 1, &query));
  std::vector<char> log(query.dataSize + 1);
  query.pData = log.data();
  EXPECT_VK(COMMAND(vkGetDataGraphPipelinePropertiesARM)(device, &which, 1, &query));
  return log.data();
}

void Client::add_session(Graph& graph) {
  graph.session =
      make(COMMAND(vkCreateDataGraphPipelineSessionARM),
           COMMAND(vkDestroyDataGraphPipelineSessionARM), {.dataGraphPipeline = graph.pipeline});
  const VkDataGraphPipelineSessionBindPointRequirementsInfoARM which{
      type_of<VkDataGraphPipelineSessionBindPointRequirementsInfoARM>, nullptr, graph.session};
  // As Khronos's samples do, this has room for one bind point, and takes it to be the transient
  // one.
  uint32_t count = 1;
  VkDataGraphPipelineSessionBindPointRequirementARM point{type_of<decltype(point)>};
  EXPECT_VK(COMMAND(vkGetDataGraphPipelineSessionBindPointRequirementsARM)(device, &which, &count,
                                                                           &point));
  const VkDataGraphPipelineSessionMemoryRequirementsInfoARM query{
      type_of<VkDataGraphPipelineSessionMemoryRequirementsInfoARM>, nullptr, graph.session,
      VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TRANSIENT_ARM};
  VkMemoryRequirements2 needs{type_of<VkMemoryRequirements2>};
  COMMAND(vkGetDataGraphPipelineSessionMemoryRequirementsARM)(device, &query, &needs);
  const VkBindDataGraphPipelineSessionMemoryInfoARM bind{
      .sType = type_of<VkBindDataGraphPipelineSessionMemoryInfoARM>,
      .session = graph.session,
      .bindPoint = query.bindPoint,
      .memory = allocate(needs.memoryRequirements, graph.session_memory)};
  EXPECT_VK(COMMAND(vkBindDataGraphPipelineSessionMemoryARM)(device, 1, &bind));
}

} // namespace sennit::test
