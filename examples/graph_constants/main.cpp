// Sharpens a picture with a data graph whose weights are graph constants, and shows it before and
// after. With a file name, or without a display, it writes a PNG file instead.
#include "output.hpp"

#include <array>
#include <cstdio>
#include <span>

namespace {

constexpr int64_t side = 24;
constexpr int64_t channels = 3;
constexpr std::array<int64_t, 4> picture_shape{1, side, side, channels};
constexpr VkExtent2D canvas_size{768, 384};

VkTensorDescriptionARM describe(std::span<const int64_t> shape, VkTensorUsageFlagsARM usage) {
  return {.sType = VK_STRUCTURE_TYPE_TENSOR_DESCRIPTION_ARM,
          .tiling = VK_TENSOR_TILING_LINEAR_ARM,
          .format = VK_FORMAT_R32_SFLOAT,
          .dimensionCount = static_cast<uint32_t>(shape.size()),
          .pDimensions = shape.data(),
          .usage = usage};
}

const VkTensorDescriptionARM picture_description =
    describe(picture_shape, VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM | VK_TENSOR_USAGE_SHADER_BIT_ARM);

struct Tensor {
  VkTensorARM handle;
  VkDeviceMemory memory;
  VkTensorViewARM view;
};

Tensor make_tensor(Gpu& gpu) {
  VkTensorARM tensor = gpu.make(
      EXTENSION(gpu, vkCreateTensorARM), EXTENSION(gpu, vkDestroyTensorARM),
      {.sType = VK_STRUCTURE_TYPE_TENSOR_CREATE_INFO_ARM, .pDescription = &picture_description});
  const VkTensorMemoryRequirementsInfoARM query{
      VK_STRUCTURE_TYPE_TENSOR_MEMORY_REQUIREMENTS_INFO_ARM, nullptr, tensor};
  VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  EXTENSION(gpu, vkGetTensorMemoryRequirementsARM)(gpu.device, &query, &needs);
  const VkBindTensorMemoryInfoARM bind{VK_STRUCTURE_TYPE_BIND_TENSOR_MEMORY_INFO_ARM, nullptr,
                                       tensor, gpu.allocate(needs.memoryRequirements, true)};
  check(EXTENSION(gpu, vkBindTensorMemoryARM)(gpu.device, 1, &bind), "bind a tensor");
  return {tensor, bind.memory,
          gpu.make(EXTENSION(gpu, vkCreateTensorViewARM), EXTENSION(gpu, vkDestroyTensorViewARM),
                   {VK_STRUCTURE_TYPE_TENSOR_VIEW_CREATE_INFO_ARM, nullptr, 0, tensor,
                    picture_description.format})};
}

/// An orange disc on slate blue.
void paint(float* values) {
  for (int64_t y = 0; y < side; ++y) {
    for (int64_t x = 0; x < side; ++x) {
      const bool is_disc = (x - 10) * (x - 10) + (y - 12) * (y - 12) < 50;
      for (const float level : is_disc ? std::array{.75F, .5F, .25F} : std::array{.2F, .3F, .5F}) {
        *values++ = level;
      }
    }
  }
}

/// The graph and the shader share one set: the two tensors, and the image that the shader draws.
struct Bindings {
  VkPipelineLayout layout;
  VkDescriptorSet set;
};

Bindings make_bindings(Gpu& gpu, const Tensor& before, const Tensor& after, VkImageView canvas) {
  const VkDescriptorSetLayoutBinding slots[]{
      {0, VK_DESCRIPTOR_TYPE_TENSOR_ARM, 1, VK_SHADER_STAGE_ALL},
      {1, VK_DESCRIPTOR_TYPE_TENSOR_ARM, 1, VK_SHADER_STAGE_ALL},
      {2, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
  VkDescriptorSetLayout set_layout =
      gpu.make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
               {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 3, slots});
  const VkDescriptorPoolSize sizes[]{{VK_DESCRIPTOR_TYPE_TENSOR_ARM, 2},
                                     {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1}};
  VkDescriptorPool pool =
      gpu.make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
               {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 2, sizes});
  const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, pool, 1, &set_layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(gpu.device, &allocation, &set), "allocate a descriptor set");

  const VkWriteDescriptorSetTensorARM tensors[]{
      {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_TENSOR_ARM, nullptr, 1, &before.view},
      {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_TENSOR_ARM, nullptr, 1, &after.view}};
  const VkDescriptorImageInfo image{VK_NULL_HANDLE, canvas, VK_IMAGE_LAYOUT_GENERAL};
  constexpr VkStructureType write = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
  const VkWriteDescriptorSet writes[]{
      {write, &tensors[0], set, 0, 0, 1, VK_DESCRIPTOR_TYPE_TENSOR_ARM},
      {write, &tensors[1], set, 1, 0, 1, VK_DESCRIPTOR_TYPE_TENSOR_ARM},
      {write, nullptr, set, 2, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, &image}};
  vkUpdateDescriptorSets(gpu.device, 3, writes, 0, nullptr);
  return {gpu.make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout}),
          set};
}

/// The constants live on the stack: the pipeline keeps no pointer to them.
VkPipeline make_graph(Gpu& gpu, VkPipelineLayout layout) {
  // By output channel, row, column and input channel. Each channel sharpens itself.
  float weights[channels][3][3][channels]{};
  for (int64_t c = 0; c < channels; ++c) {
    weights[c][1][1][c] = 3;
    weights[c][0][1][c] = weights[c][2][1][c] = weights[c][1][0][c] = weights[c][1][2][c] = -0.5;
  }
  const float bias[channels]{0.05, 0, -0.05};
  const int64_t weights_shape[]{channels, 3, 3, channels};
  const int64_t bias_shape[]{channels};
  const VkTensorDescriptionARM descriptions[]{
      describe(weights_shape, VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM),
      describe(bias_shape, VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM)};
  const VkDataGraphPipelineConstantARM constants[]{
      {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CONSTANT_ARM, &descriptions[0], 0, weights},
      {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CONSTANT_ARM, &descriptions[1], 1, bias}};

  const VkDataGraphPipelineShaderModuleCreateInfoARM code{
      .sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SHADER_MODULE_CREATE_INFO_ARM,
      .module = gpu.load_module("sharpen.spv"),
      .pName = "main",
      .constantCount = 2,
      .pConstants = constants};
  const VkDataGraphPipelineResourceInfoARM resources[]{
      {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_RESOURCE_INFO_ARM, &picture_description, 0, 0},
      {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_RESOURCE_INFO_ARM, &picture_description, 0, 1}};
  const VkDataGraphPipelineCreateInfoARM info{
      VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CREATE_INFO_ARM, &code, 0, layout, 2, resources};
  const auto create = EXTENSION(gpu, vkCreateDataGraphPipelinesARM);
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(create(gpu.device, nullptr, nullptr, 1, &info, nullptr, &pipeline), "create the graph");
  return gpu.own(pipeline, vkDestroyPipeline);
}

/// A session has the memory for a graph's intermediate results.
VkDataGraphPipelineSessionARM make_session(Gpu& gpu, VkPipeline graph) {
  VkDataGraphPipelineSessionARM session =
      gpu.make(EXTENSION(gpu, vkCreateDataGraphPipelineSessionARM),
               EXTENSION(gpu, vkDestroyDataGraphPipelineSessionARM),
               {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_CREATE_INFO_ARM, nullptr, 0, graph});
  const auto list = EXTENSION(gpu, vkGetDataGraphPipelineSessionBindPointRequirementsARM);
  const VkDataGraphPipelineSessionBindPointRequirementsInfoARM which{
      VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENTS_INFO_ARM, nullptr,
      session};
  uint32_t count = 0;
  check(list(gpu.device, &which, &count, nullptr), "list the session's needs");
  std::vector<VkDataGraphPipelineSessionBindPointRequirementARM> points(
      count, {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENT_ARM});
  check(list(gpu.device, &which, &count, points.data()), "list the session's needs");

  for (const VkDataGraphPipelineSessionBindPointRequirementARM& point : points) {
    const VkDataGraphPipelineSessionMemoryRequirementsInfoARM query{
        VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_MEMORY_REQUIREMENTS_INFO_ARM, nullptr,
        session, point.bindPoint};
    VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    EXTENSION(gpu, vkGetDataGraphPipelineSessionMemoryRequirementsARM)(gpu.device, &query, &needs);
    const VkBindDataGraphPipelineSessionMemoryInfoARM bind{
        .sType = VK_STRUCTURE_TYPE_BIND_DATA_GRAPH_PIPELINE_SESSION_MEMORY_INFO_ARM,
        .session = session,
        .bindPoint = point.bindPoint,
        .memory = gpu.allocate(needs.memoryRequirements, false)};
    check(EXTENSION(gpu, vkBindDataGraphPipelineSessionMemoryARM)(gpu.device, 1, &bind),
          "bind the session's memory");
  }
  return session;
}

VkPipeline make_painter(Gpu& gpu, VkPipelineLayout layout) {
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, gpu.load_module("draw.spv"), "main"},
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline),
        "create the shader's pipeline");
  return gpu.own(pipeline, vkDestroyPipeline);
}

std::pair<VkImage, VkImageView> make_canvas(Gpu& gpu) {
  VkImage image = gpu.make(vkCreateImage, vkDestroyImage,
                           {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = VK_FORMAT_R8G8B8A8_UNORM,
                            .extent = {canvas_size.width, canvas_size.height, 1},
                            .mipLevels = 1,
                            .arrayLayers = 1,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT});
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, image, &needs);
  check(vkBindImageMemory(gpu.device, image, gpu.allocate(needs, false), 0), "bind the image");
  return {image, gpu.make(vkCreateImageView, vkDestroyImageView,
                          {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                           .image = image,
                           .viewType = VK_IMAGE_VIEW_TYPE_2D,
                           .format = VK_FORMAT_R8G8B8A8_UNORM,
                           .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}})};
}

void let_shaders_read(VkCommandBuffer commands, VkTensorARM output) {
  const VkTensorMemoryBarrierARM barrier{.sType = VK_STRUCTURE_TYPE_TENSOR_MEMORY_BARRIER_ARM,
                                         .srcStageMask = VK_PIPELINE_STAGE_2_DATA_GRAPH_BIT_ARM,
                                         .srcAccessMask = VK_ACCESS_2_DATA_GRAPH_WRITE_BIT_ARM,
                                         .dstStageMask = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
                                         .dstAccessMask = VK_ACCESS_2_SHADER_READ_BIT,
                                         .tensor = output};
  const VkDependencyInfo info{VK_STRUCTURE_TYPE_DEPENDENCY_INFO, &barrier};
  vkCmdPipelineBarrier2(commands, &info);
}

void run(const char* file) {
  const auto window_extensions = file ? std::vector<const char*>() : find_window_extensions();
  Gpu gpu(window_extensions);
  const Tensor before = make_tensor(gpu);
  const Tensor after = make_tensor(gpu);
  paint(static_cast<float*>(gpu.map(before.memory)));
  const auto [canvas, canvas_view] = make_canvas(gpu);
  const auto [layout, set] = make_bindings(gpu, before, after, canvas_view);
  VkPipeline graph = make_graph(gpu, layout);
  VkDataGraphPipelineSessionARM session = make_session(gpu, graph);
  VkPipeline painter = make_painter(gpu, layout);

  const auto draw = [&](VkCommandBuffer commands) {
    const auto bind = [&](VkPipelineBindPoint point, VkPipeline pipeline) {
      vkCmdBindPipeline(commands, point, pipeline);
      vkCmdBindDescriptorSets(commands, point, layout, 0, 1, &set, 0, nullptr);
    };
    bind(VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM, graph);
    EXTENSION(gpu, vkCmdDispatchDataGraphARM)(commands, session, nullptr);
    let_shaders_read(commands, after.handle);

    transition(commands, canvas, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    bind(VK_PIPELINE_BIND_POINT_COMPUTE, painter);
    vkCmdDispatch(commands, canvas_size.width / 8, canvas_size.height / 8, 1);
    transition(commands, canvas, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
  };
  if (!window_extensions.empty()) {
    return show(gpu, {canvas, canvas_size, draw});
  }
  file = file != nullptr ? file : "graph_constants.png";
  save_png(gpu, {canvas, canvas_size, draw}, file);
  std::printf("wrote %s\n", file);
}

} // namespace

int main(int count, char** words) try {
  run(count > 1 ? words[1] : nullptr);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "graph_constants: %s\n", error.what());
  return 1;
}
