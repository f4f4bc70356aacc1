#include "runtime/vulkan/pipelines.hpp"

namespace sennit::vulkan {
namespace {

constexpr std::string_view action = "create a pipeline";

Owned<VkDescriptorSetLayout> make_set_layout(const Device& device, size_t buffers) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (uint32_t binding = 0; binding < buffers; ++binding) {
    bindings.push_back(
        {binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  return device.make(device.vk.vkCreateDescriptorSetLayout, device.vk.vkDestroyDescriptorSetLayout,
                     {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                      .bindingCount = static_cast<uint32_t>(buffers),
                      .pBindings = bindings.data()},
                     action);
}

Owned<VkPipelineLayout> make_layout(const Device& device, VkDescriptorSetLayout set_layout,
                                    size_t push_words) {
  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 static_cast<uint32_t>(push_words * sizeof(uint32_t))};
  return device.make(device.vk.vkCreatePipelineLayout, device.vk.vkDestroyPipelineLayout,
                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                      .setLayoutCount = 1,
                      .pSetLayouts = &set_layout,
                      .pushConstantRangeCount = 1,
                      .pPushConstantRanges = &push},
                     action);
}

Pipeline make_pipeline(const Device& device, const ComputeShader& shader, VkPipelineCache cache) {
  const DeviceFunctions& vk = device.vk;
  Pipeline pipeline{.set_layout = make_set_layout(device, shader.buffers),
                    .buffers = shader.buffers,
                    .push_words = shader.push_words};
  pipeline.layout = make_layout(device, pipeline.set_layout.get(), shader.push_words);
  const Owned<VkShaderModule> module =
      device.make(vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
                  {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                   .codeSize = shader.words.size() * sizeof(uint32_t),
                   .pCode = shader.words.data()},
                  action);
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr,
      shader.subgroup_size};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = shader.subgroup_size != 0 ? &subgroups : nullptr,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = pipeline.layout.get()};
  VkPipeline handle = VK_NULL_HANDLE;
  check(vk.vkCreateComputePipelines(device.handle, cache, 1, &info, nullptr, &handle), action);
  pipeline.handle = device.own(handle, vk.vkDestroyPipeline);
  return pipeline;
}

/// Absent if the driver has no more than a header to give, as one that keeps no code there does.
std::optional<std::string> read_cache(const Device& device, VkPipelineCache cache) {
  const auto read = device.vk.vkGetPipelineCacheData;
  size_t bytes = 0;
  if (read(device.handle, cache, &bytes, nullptr) != VK_SUCCESS ||
      bytes <= sizeof(VkPipelineCacheHeaderVersionOne)) {
    return std::nullopt;
  }
  std::string data(bytes, 0);
  if (read(device.handle, cache, &bytes, data.data()) != VK_SUCCESS) {
    return std::nullopt;
  }
  data.resize(bytes);
  return data;
}

} // namespace

std::vector<std::shared_ptr<const Pipeline>>
Pipelines::load(const std::vector<ComputeShader>& shaders, CompileStatistics& statistics) {
  constexpr size_t most_pipelines = 1024;
  if (known_.size() > most_pipelines) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  Shaders missing;
  for (const ComputeShader& shader : shaders) {
    if (!known_.contains(shader.key)) {
      missing.emplace(shader.key, &shader);
    }
  }
  bool were_stored = false;
  if (caches_.application == VK_NULL_HANDLE && caches_.store && !missing.empty()) {
    were_stored = create_through_store(missing);
  } else {
    create(missing, caches_.application);
  }
  (were_stored ? statistics.kernels_loaded : statistics.kernels_compiled) += std::ssize(missing);

  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  for (const ComputeShader& shader : shaders) {
    pipelines.push_back(known_.at(shader.key));
  }
  return pipelines;
}

void Pipelines::create(const Shaders& shaders, VkPipelineCache cache) {
  const std::vector<Shaders::value_type> list(shaders.begin(), shaders.end());
  std::mutex mutex;
  for_each_(list.size(), [&](size_t index) {
    const auto& [key, shader] = list[index];
    auto pipeline = std::make_shared<Pipeline>(make_pipeline(*device_, *shader, cache));
    const std::scoped_lock lock(mutex);
    known_.emplace(key, std::move(pipeline));
  });
}

bool Pipelines::create_through_store(const Shaders& shaders) {
  // An entry for each set of shaders is written once, so that processes never have to merge.
  std::string identity = device_->hardware.driver.hex();
  for (const auto& [key, shader] : shaders) {
    identity += key.hex();
  }
  const Digest key = Digest::of(identity);
  const std::string stored = caches_.store->load(key).value_or("");
  const Owned<VkPipelineCache> cache =
      device_->make(device_->vk.vkCreatePipelineCache, device_->vk.vkDestroyPipelineCache,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                     .initialDataSize = stored.size(),
                     .pInitialData = stored.data()},
                    action);
  create(shaders, cache.get());
  if (stored.empty()) {
    if (const std::optional<std::string> data = read_cache(*device_, cache.get())) {
      caches_.store->save(key, *data);
    }
  }
  return !stored.empty();
}

} // namespace sennit::vulkan
