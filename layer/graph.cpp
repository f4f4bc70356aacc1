#include "graph.hpp"

#include "base/declaration.hpp"
#include "base/digest.hpp"
#include "base/element.hpp"
#include "open_sizes.hpp"
#include "pipeline_cache.hpp"
#include "shaders.hpp"
#include "spirv/module.hpp"
#include "tensors.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

/// No device asks more of a storage buffer's offset.
constexpr int64_t staging_alignment = 256;

const VkTensorDescriptionARM& description_in(const void* chain) {
  const auto* const description = find_in<VkTensorDescriptionARM>(chain);
  require(description != nullptr, "it has no VkTensorDescriptionARM");
  return *description;
}

/// Gives the layout the declared element type. The sizes are checked later.
TensorLayout conform(TensorLayout layout, const TensorInfo& declared) {
  require(can_stand_for(layout.type.element, declared.element) &&
              (!declared.shape || declared.shape->size() == layout.type.shape.size()),
          "expected ", to_string(declared), ", but got ", layout.type);
  layout.type.element = declared.element;
  return layout;
}

std::map<uint32_t, Tensor> read_constants(const ModelInfo& model,
                                          std::span<const VkDataGraphPipelineConstantARM> given) {
  std::map<uint32_t, Tensor> constants;
  for (const VkDataGraphPipelineConstantARM& constant : given) {
    // The others are for the module's other entry points.
    const auto declared = model.constants.find(constant.id);
    if (declared == model.constants.end()) {
      continue;
    }
    with_context(text("graph constant ", constant.id), [&] {
      require(!constants.contains(constant.id), "it is given twice");
      require(constant.pConstantData != nullptr, "it has no data");
      const TensorLayout layout =
          conform(TensorLayout::of(description_in(constant.pNext)), declared->second);
      constants[constant.id] =
          layout.is_packed()
              ? Tensor::borrow(layout.type, const_cast<void*>(constant.pConstantData))
              : copy_strided(layout.type, constant.pConstantData, layout.strides);
    });
  }
  return constants;
}

size_t count_entry_points(const spirv::Words& words) {
  size_t count = 0;
  spirv::for_each_instruction(words, [&](uint32_t opcode, std::span<const uint32_t>) {
    count += spv::Op{opcode} == spv::Op::OpGraphEntryPointARM ? 1 : 0;
  });
  return count;
}

/// Null if there is none. Without `element`, that of any element of the array.
const VkDataGraphPipelineResourceInfoARM*
find_resource_info(std::span<const VkDataGraphPipelineResourceInfoARM> infos,
                   DescriptorBinding binding, std::optional<uint32_t> element) {
  const auto found = std::ranges::find_if(infos, [&](const auto& it) {
    return it.descriptorSet == binding.set && it.binding == binding.binding &&
           it.arrayElement == element.value_or(it.arrayElement);
  });
  return found != infos.end() ? &*found : nullptr;
}

bool is_read(const Explanation& plan, const TensorInfo& input) {
  return std::ranges::any_of(plan.buffers, [&](const BufferReport& buffer) {
    return buffer.space == "input" && buffer.name == input.name;
  });
}

class GraphCompiler {
public:
  GraphCompiler(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                const VkDataGraphPipelineShaderModuleCreateInfoARM& code)
      : device_(device), code_(code), module_(require_module(device, info, code)),
        name_(code.pName != nullptr ? code.pName : ""),
        load_{count_entry_points(module_->words) == 1 ? "" : name_,
              read_specialization(*module_, code.pSpecializationInfo)},
        model_(load_model(module_->words)) {
    const std::vector<std::string>& entry_points = model_.info().entry_points;
    if (std::ranges::count(entry_points, name_) == 0) {
      warnings_.push_back(text("there is no entry point '", name_, "', so the module's only one, '",
                               entry_points.front(), "', is taken"));
    }
    const std::span infos =
        require_array(info.pResourceInfos, info.resourceInfoCount, "pResourceInfos");
    add_resources(model_.info().inputs, false, infos);
    add_resources(model_.info().outputs, true, infos);
    follow_resources();
  }

  /// Equal for graphs that compile to the same kernels, but for those that constants fold away.
  std::string identity() const {
    const std::span words(module_->words);
    std::string all(reinterpret_cast<const char*>(words.data()), words.size_bytes());
    all += text(version(), ' ', device_.way == Way::cpu, ' ', load_.entry_point);
    for (const auto& [id, value] : load_.specialization) {
      all += std::visit([&](auto number) { return text(' ', id, '=', &std::hexfloat, number); },
                        value);
    }
    for (const GraphResource& resource : resources_) {
      all += text(' ', resource.layout.type, ' ', join(resource.layout.strides));
    }
    return Digest::of(all).hex();
  }

  GraphPipeline compile(VkPipelineCache cache) && {
    // The application states its precision, and `SENNIT_LAYER_DEVICE` the device.
    CompileOptions options{.device = "cpu", .precision = std::nullopt};
    options.constants = read_constants(
        model_.info(), require_array(code_.pConstants, code_.constantCount, "pConstants"));
    options.cache = device_.caches.find(cache);
    const CompiledModel compiled = device_.way == Way::cpu
                                       ? CompiledModel(model_, options)
                                       : device_.compiler->compile(model_, options, cache);
    std::vector<Shape> shapes;
    for (const GraphResource& input : std::span(resources_).first(model_.info().inputs.size())) {
      shapes.push_back(input.layout.type.shape);
    }
    GraphPipeline pipeline{compiled.prepare(shapes), std::move(resources_)};
    pipeline.name = model_.info().entry_points.size() == 1 ? model_.info().entry_points[0] : name_;
    pipeline.steps = pipeline.plan.explain().steps;
    match_plan(pipeline);
    lay_out_session(pipeline);
    std::ranges::copy(compiled.notices(), std::back_inserter(warnings_));
    write_log(pipeline, compiled.statistics());
    return pipeline;
  }

private:
  static std::shared_ptr<const ShaderModule>
  require_module(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                 const VkDataGraphPipelineShaderModuleCreateInfoARM& code) {
    auto module = find_module(device, code.module, info.pNext);
    require(module && module->has_graph, "the shader module has no data graph");
    return module;
  }

  Model load_model(const spirv::Words& words) const {
    return Model::from_bytes(std::as_bytes(std::span(words)), text("the graph '", name_, "'"),
                             load_);
  }

  void add_resources(const std::vector<TensorInfo>& tensors, bool are_outputs,
                     std::span<const VkDataGraphPipelineResourceInfoARM> infos) {
    // The tensors of an array come in order, and share their binding.
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> next_element;
    for (const TensorInfo& tensor : tensors) {
      const std::string name = text(are_outputs ? "output '" : "input '", tensor.name, "'");
      require(tensor.binding.has_value(), name, " has no binding");
      const auto [set, binding] = *tensor.binding;
      GraphResource resource{text(name, " (set ", set, ", binding ", binding, ")"), *tensor.binding,
                             next_element[{set, binding}]++, are_outputs};
      const auto* info = find_resource_info(infos, resource.binding, resource.array_element);
      if (info == nullptr) {
        info = find_resource_info(infos, resource.binding, std::nullopt);
        require(info != nullptr, resource.title, ": no resource describes it");
        warnings_.push_back(text("no resource describes ", resource.title,
                                 ", so it is taken to be like element ", info->arrayElement));
      }
      resource.layout = with_context(resource.title, [&] {
        return conform(choose_layout(device_, description_in(info->pNext)), tensor);
      });
      resources_.push_back(std::move(resource));
    }
  }

  /// Applications use one module for tensors of other sizes than it declares.
  void follow_resources() {
    const std::vector<TensorInfo>& inputs = model_.info().inputs;
    const size_t earlier_warnings = warnings_.size();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (const TensorType& given = resources_[i].layout.type; !fits(inputs[i], given)) {
        warnings_.push_back(text(resources_[i].title, " is declared as ", to_string(inputs[i]),
                                 ", but is compiled for its resource, ", given));
      }
    }
    if (warnings_.size() != earlier_warnings) {
      model_ = load_model(open_sizes(module_->words));
    }
  }

  void match_plan(GraphPipeline& pipeline) {
    const Explanation plan = pipeline.plan.explain();
    auto resource = pipeline.resources.begin();
    for (const TensorInfo& input : model_.info().inputs) {
      resource->type = resource->layout.type;
      resource++->is_used = is_read(plan, input);
    }
    for (const TensorType& computed : pipeline.plan.outputs()) {
      const TensorType& given = resource->layout.type;
      require(std::ranges::equal(given.shape, computed.shape, std::less_equal{}), resource->title,
              ": expected ", computed, ", but got ", given);
      if (given != computed) {
        warnings_.push_back(
            text(resource->title, " is ", computed, ", and is cropped to its resource, ", given));
      }
      resource++->type = computed;
    }
  }

  void lay_out_session(GraphPipeline& pipeline) const {
    pipeline.arena_bytes = device_.way == Way::cpu ? pipeline.plan.explain().arena_bytes
                                                   : VulkanExecution::arena_bytes(pipeline.plan);
    // Never empty, as applications allocate it without asking whether they must.
    pipeline.session_bytes = round_up(pipeline.arena_bytes + 1, staging_alignment);
    for (GraphResource& resource : pipeline.resources) {
      if (!resource.layout.is_packed() || resource.layout.type != resource.type) {
        resource.staging = pipeline.session_bytes;
        pipeline.session_bytes += round_up(resource.type.bytes(), staging_alignment);
      }
    }
  }

  void write_log(GraphPipeline& pipeline, const CompileStatistics& statistics) const {
    for (const std::string& warning : warnings_) {
      device_.physical.instance.warn(warning);
      pipeline.log += text("warning: ", warning, '\n');
    }
    const Explanation plan = pipeline.plan.explain();
    pipeline.log += text(
        "way: ", device_.way == Way::cpu ? "cpu" : "vulkan", "\ntarget: ", plan.target,
        "\nsteps: ", plan.steps.size(), "\nkernels compiled: ", statistics.kernels_compiled,
        "\nkernels loaded: ", statistics.kernels_loaded, "\nconstant bytes: ", plan.constant_bytes,
        "\nsession bytes: ", pipeline.session_bytes, '\n');
  }

  const Device& device_;
  const VkDataGraphPipelineShaderModuleCreateInfoARM& code_;
  std::shared_ptr<const ShaderModule> module_;
  std::string name_;
  LoadOptions load_;
  Model model_;
  std::vector<GraphResource> resources_;
  std::vector<std::string> warnings_;
};

} // namespace

bool can_stand_for(ElementType given, ElementType declared) {
  return given == declared ||
         (is_integer(given) && is_integer(declared) && size_of(given) == size_of(declared));
}

std::optional<GraphPipeline> compile_graph(const Device& device, VkPipelineCache cache,
                                           const VkDataGraphPipelineCreateInfoARM& info) {
  const auto* const code = find_in<VkDataGraphPipelineShaderModuleCreateInfoARM>(info.pNext);
  // The cache has code and no constants, so an identifier is never enough.
  if (code == nullptr && find_in<VkDataGraphPipelineIdentifierCreateInfoARM>(info.pNext)) {
    return std::nullopt;
  }
  require(code != nullptr, "a data graph pipeline needs a shader module");
  GraphCompiler compiler(device, info, *code);

  const std::shared_ptr<PipelineCache> entries = device.caches.find(cache);
  const std::string identity = compiler.identity();
  const bool is_cached = entries && entries->load(identity);
  if (!is_cached &&
      (info.flags & VK_PIPELINE_CREATE_2_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) != 0) {
    return std::nullopt;
  }
  GraphPipeline pipeline = std::move(compiler).compile(cache);
  pipeline.was_cached = is_cached;
  if (entries) {
    entries->save(identity, "");
  }
  return pipeline;
}

} // namespace sennit::layer
