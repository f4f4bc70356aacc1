// Hands the driver shaders without tensors, however the application gives them.
#include "shaders.hpp"

#include "rewrite_tensors.hpp"

namespace sennit::layer {
namespace {

/// Looks only at the capabilities, with which a module starts.
bool declares(std::span<const uint32_t> words, spv::Capability capability) {
  constexpr uint32_t declaration =
      2U << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpCapability);
  for (size_t i = spirv::header_words; i + 1 < words.size() && words[i] == declaration; i += 2) {
    if (spv::Capability{words[i + 1]} == capability) {
      return true;
    }
  }
  return false;
}

std::shared_ptr<const ShaderModule> read_module(const void* code, size_t bytes) {
  using enum spv::Capability;
  const std::span words(static_cast<const uint32_t*>(code), bytes / sizeof(uint32_t));
  const bool has_graph = declares(words, GraphARM);
  if (!has_graph && !declares(words, TensorsARM) &&
      !declares(words, StorageTensorArrayDynamicIndexingARM) &&
      !declares(words, StorageTensorArrayNonUniformIndexingARM)) {
    return nullptr;
  }
  return std::make_shared<ShaderModule>(std::vector(words.begin(), words.end()), has_graph);
}

Number to_number(Scalar value) {
  if (is_float(value.type)) {
    return value.to_double();
  }
  return is_signed(value.type) ? Number(value.to_integer()) : Number(value.bits);
}

Number read_constant(const VkSpecializationInfo& info, const VkSpecializationMapEntry& entry,
                     ElementType type) {
  const ElementType stored = type == ElementType::boolean ? ElementType::u32 : type;
  require(entry.size == size_of(stored) && entry.offset + entry.size <= info.dataSize,
          "specialization constant ", entry.constantID, " of type ", type, " is given as ",
          entry.size, " bytes at offset ", entry.offset, " of ", info.dataSize);
  const auto* const data = static_cast<const std::byte*>(info.pData) + entry.offset;
  return to_number(Scalar::load(stored, data, 0).converted(type));
}

/// Points `info` to the module's code without tensors.
template <typename Info>
void rewrite(Info& info, const ShaderModule& module, const VkSpecializationInfo* specialization,
             Copies& copies) {
  require(!module.has_graph, "a module with a data graph is for vkCreateDataGraphPipelinesARM");
  const spirv::Words words =
      rewrite_tensors(module.words, read_specialization(module, specialization));
  info.codeSize = words.size() * sizeof(uint32_t);
  info.pCode = copies.keep(words.data(), words.size());
}

VkResult create_module(Device& device, const VkShaderModuleCreateInfo* requested,
                       const VkAllocationCallbacks* allocator, VkShaderModule* handle) {
  const auto module = read_module(requested->pCode, requested->codeSize);
  if (!module) {
    return device.vk.vkCreateShaderModule(device.handle, requested, allocator, handle);
  }
  if (module->has_graph) {
    *handle = device.modules.add(module);
    return VK_SUCCESS;
  }
  VkShaderModuleCreateInfo info = *requested;
  Copies copies;
  rewrite(info, *module, nullptr, copies);
  check(device.vk.vkCreateShaderModule(device.handle, &info, allocator, handle));
  device.modules.add(*handle, module);
  return VK_SUCCESS;
}

void destroy_module(Device& device, VkShaderModule handle, const VkAllocationCallbacks* allocator) {
  if (const auto module = device.modules.remove(handle); !module || !module->has_graph) {
    device.vk.vkDestroyShaderModule(device.handle, handle, allocator);
  }
}

VkResult create_compute_pipelines(Device& device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo* infos,
                                  const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  std::fill_n(pipelines, count, VK_NULL_HANDLE);
  Copies copies;
  std::vector<std::shared_ptr<VkShaderModule_T>> specialized;
  for (VkComputePipelineCreateInfo& info : copies.replace(infos, count)) {
    VkPipelineShaderStageCreateInfo& stage = info.stage;
    const auto module = find_module(device, stage.module, stage.pNext);
    // The driver's module was rewritten for the default values of the constants.
    if (!module || (stage.module && !stage.pSpecializationInfo && !module->has_graph)) {
      continue;
    }
    VkShaderModuleCreateInfo code{type_of<VkShaderModuleCreateInfo>};
    rewrite(code, *module, stage.pSpecializationInfo, copies);
    Chain(stage.pNext, copies).remove<VkShaderModuleCreateInfo>();
    check(device.vk.vkCreateShaderModule(device.handle, &code, nullptr, &stage.module));
    specialized.emplace_back(stage.module, [&](VkShaderModule doomed) {
      device.vk.vkDestroyShaderModule(device.handle, doomed, nullptr);
    });
  }
  return device.vk.vkCreateComputePipelines(device.handle, cache, count, infos, allocator,
                                            pipelines);
}

VkResult create_shader_objects(Device& device, uint32_t count, const VkShaderCreateInfoEXT* infos,
                               const VkAllocationCallbacks* allocator, VkShaderEXT* shaders) {
  std::fill_n(shaders, count, VK_NULL_HANDLE);
  Copies copies;
  for (VkShaderCreateInfoEXT& info : copies.replace(infos, count)) {
    const bool is_spirv = info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT;
    if (const auto module = is_spirv ? read_module(info.pCode, info.codeSize) : nullptr) {
      rewrite(info, *module, info.pSpecializationInfo, copies);
    }
  }
  return device.vk.vkCreateShadersEXT(device.handle, count, infos, allocator, shaders);
}

} // namespace

std::shared_ptr<const ShaderModule> find_module(const Device& device, VkShaderModule handle,
                                                const void* chain) {
  if (handle != VK_NULL_HANDLE) {
    return device.modules.find(handle);
  }
  const auto* const code = find_in<VkShaderModuleCreateInfo>(chain);
  return code != nullptr ? read_module(code->pCode, code->codeSize) : nullptr;
}

std::map<uint32_t, Number> read_specialization(const ShaderModule& module,
                                               const VkSpecializationInfo* info) {
  std::map<uint32_t, Number> values;
  if (info == nullptr || info->mapEntryCount == 0) {
    return values;
  }
  const std::vector<ParameterInfo> declared =
      spirv::list_specialization_constants(spirv::Module(module.words));
  for (const VkSpecializationMapEntry& entry : std::span(info->pMapEntries, info->mapEntryCount)) {
    const auto found = std::ranges::find(declared, entry.constantID, &ParameterInfo::id);
    if (found != declared.end()) {
      values[entry.constantID] =
          read_constant(*info, entry, parse_element_type(found->type).value());
    }
  }
  return values;
}

Hooks shader_hooks() {
  return {SENNIT_HOOK(vkCreateShaderModule, create_module),
          SENNIT_HOOK(vkDestroyShaderModule, destroy_module),
          SENNIT_HOOK(vkCreateComputePipelines, create_compute_pipelines),
          SENNIT_HOOK(vkCreateShadersEXT, create_shader_objects)};
}

} // namespace sennit::layer
