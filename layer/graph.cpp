#include "graph.hpp"

#include "base/digest.hpp"
#include "base/element.hpp"
#include "module_graph.hpp"
#include "optical_flow.hpp"
#include "pipeline_cache.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

/// No device asks more of a storage buffer's offset than 256. A copy of an image starts on a whole
/// texel, which may have three bytes.
constexpr int64_t staging_alignment = 768;

/// Equal for graphs that compile to the same kernels, but for those that constants fold away.
std::string cache_key(const Device& device, const GraphSource& source) {
  std::string all = source.identity + text(' ', version(), ' ', device.way == Way::cpu);
  for (const GraphResource& resource : source.resources) {
    all += text(' ', resource.layout.type, ' ', join(resource.layout.strides));
  }
  return Digest::of(all).hex();
}

bool is_read(const Explanation& plan, const TensorInfo& input) {
  return std::ranges::any_of(plan.buffers, [&](const BufferReport& buffer) {
    return buffer.space == "input" && buffer.name == input.name;
  });
}

void match_plan(GraphPipeline& pipeline, const Explanation& plan, GraphSource& source) {
  auto resource = pipeline.resources.begin();
  for (const TensorInfo& input : source.model.info().inputs) {
    resource->type = resource->layout.type;
    resource++->is_used = is_read(plan, input);
  }
  for (const TensorType& computed : pipeline.plan.outputs()) {
    const TensorType& given = resource->layout.type;
    require(std::ranges::equal(given.shape, computed.shape, std::less_equal{}), resource->title,
            ": expected ", computed, ", but got ", given);
    if (given != computed) {
      source.warnings.push_back(
          text(resource->title, " is ", computed, ", and is cropped to its resource, ", given));
    }
    resource++->type = computed;
  }
}

void lay_out_session(GraphPipeline& pipeline) {
  // Never empty, as applications allocate it without asking whether they must.
  pipeline.session_bytes = round_up(pipeline.arena_bytes + 1, staging_alignment);
  for (GraphResource& resource : pipeline.resources) {
    if (resource.image || !resource.layout.is_packed() || resource.layout.type != resource.type) {
      resource.staging = pipeline.session_bytes;
      pipeline.session_bytes += round_up(resource.type.bytes(), staging_alignment);
    }
  }
}

GraphPipeline compile(const Device& device, VkPipelineCache cache, GraphSource source) {
  // The application states its precision, and `SENNIT_LAYER_DEVICE` the device.
  CompileOptions options{.device = "cpu", .precision = std::nullopt};
  options.constants = std::move(source.constants);
  options.cache = device.caches.find(cache);
  const bool is_cpu = device.way == Way::cpu;
  const CompiledModel compiled = is_cpu ? CompiledModel(source.model, options)
                                        : device.compiler->compile(source.model, options, cache);
  std::vector<Shape> shapes;
  for (size_t i = 0; i < source.model.info().inputs.size(); ++i) {
    shapes.push_back(source.resources[i].layout.type.shape);
  }
  GraphPipeline pipeline{compiled.prepare(shapes), std::move(source.resources)};
  const Explanation plan = pipeline.plan.explain();
  pipeline.name = source.name;
  pipeline.steps = plan.steps;
  pipeline.arena_bytes = is_cpu ? plan.arena_bytes : VulkanExecution::arena_bytes(pipeline.plan);
  match_plan(pipeline, plan, source);
  lay_out_session(pipeline);

  std::ranges::copy(compiled.notices(), std::back_inserter(source.warnings));
  for (const std::string& warning : source.warnings) {
    device.physical.instance.warn(warning);
    pipeline.log += text("warning: ", warning, '\n');
  }
  const CompileStatistics statistics = compiled.statistics();
  pipeline.log += text(
      "way: ", is_cpu ? "cpu" : "vulkan", "\ntarget: ", plan.target, "\nsteps: ", plan.steps.size(),
      "\nkernels compiled: ", statistics.kernels_compiled,
      "\nkernels loaded: ", statistics.kernels_loaded, "\nconstant bytes: ", plan.constant_bytes,
      "\nsession bytes: ", pipeline.session_bytes, '\n');
  return pipeline;
}

} // namespace

bool can_stand_for(ElementType given, ElementType declared) {
  return given == declared ||
         (is_integer(given) && is_integer(declared) && size_of(given) == size_of(declared));
}

const VkDataGraphPipelineResourceInfoARM*
find_resource_info(const VkDataGraphPipelineCreateInfoARM& info, DescriptorBinding binding,
                   std::optional<uint32_t> element) {
  const std::span infos =
      require_array(info.pResourceInfos, info.resourceInfoCount, "pResourceInfos");
  const auto found = std::ranges::find_if(infos, [&](const auto& it) {
    return it.descriptorSet == binding.set && it.binding == binding.binding &&
           it.arrayElement == element.value_or(it.arrayElement);
  });
  return found != infos.end() ? &*found : nullptr;
}

std::optional<GraphPipeline> compile_graph(const Device& device, VkPipelineCache cache,
                                           const VkDataGraphPipelineCreateInfoARM& info) {
  const auto* const code = find_in<VkDataGraphPipelineShaderModuleCreateInfoARM>(info.pNext);
  const auto* const node = find_in<VkDataGraphPipelineSingleNodeCreateInfoARM>(info.pNext);
  if (code == nullptr && node == nullptr) {
    require(find_in<VkDataGraphPipelineIdentifierCreateInfoARM>(info.pNext) != nullptr,
            "a data graph pipeline needs a shader module or a single node");
    // The cache has code and no constants, so an identifier is never enough.
    return std::nullopt;
  }
  GraphSource source = code != nullptr ? read_module_graph(device, info, *code)
                                       : read_optical_flow(device, info, *node);

  const std::shared_ptr<PipelineCache> entries = device.caches.find(cache);
  const std::string key = cache_key(device, source);
  const bool is_cached = entries && entries->load(key);
  if (!is_cached &&
      (info.flags & VK_PIPELINE_CREATE_2_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) != 0) {
    return std::nullopt;
  }
  GraphPipeline pipeline = compile(device, cache, std::move(source));
  pipeline.was_cached = is_cached;
  if (entries) {
    entries->save(key, "");
  }
  return pipeline;
}

} // namespace sennit::layer
