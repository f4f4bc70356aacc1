#include "module_graph.hpp"

#include "base/declaration.hpp"
#include "open_sizes.hpp"
#include "shaders.hpp"
#include "spirv/module.hpp"
#include "tensors.hpp"

namespace sennit::layer {
namespace {

const VkTensorDescriptionARM& description_in(const void* chain) {
  const auto* const description = find_in<VkTensorDescriptionARM>(chain);
  require(description != nullptr, "it has no VkTensorDescriptionARM");
  return *description;
}

/// Gives the layout the declared element type. The shape is checked later.
TensorLayout conform(TensorLayout layout, const TensorInfo& declared) {
  require(can_stand_for(layout.type.element, declared.element), "expected ", to_string(declared),
          ", but got ", layout.type);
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

class ModuleReader {
public:
  ModuleReader(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
               const ShaderModule& module, const VkDataGraphPipelineShaderModuleCreateInfoARM& code)
      : device_(device), info_(info), module_(module), code_(code),
        name_(code.pName != nullptr ? code.pName : ""),
        load_{count_entry_points(module.words) == 1 ? "" : name_,
              read_specialization(module, code.pSpecializationInfo)},
        model_(load_model(module.words)) {}

  GraphSource read() && {
    const std::vector<std::string>& entry_points = model_.info().entry_points;
    if (entry_points.size() == 1 && name_ != entry_points[0]) {
      warnings_.push_back(text("there is no entry point '", name_, "', so the module's only one, '",
                               entry_points[0], "', is taken"));
      name_ = entry_points[0];
    }
    add_resources(model_.info().inputs, false);
    add_resources(model_.info().outputs, true);
    follow_resources();
    return {name_,
            model_,
            identity(),
            std::move(resources_),
            read_constants(model_.info(),
                           require_array(code_.pConstants, code_.constantCount, "pConstants")),
            std::move(warnings_)};
  }

private:
  Model load_model(const spirv::Words& words) const {
    LoadOptions options = load_;
    options.allow_saved = false;
    return Model::from_bytes(std::as_bytes(std::span(words)), text("the graph '", name_, "'"),
                             options);
  }

  std::string identity() const {
    const std::span words(module_.words);
    std::string all(reinterpret_cast<const char*>(words.data()), words.size_bytes());
    all += name_;
    for (const auto& [id, value] : load_.specialization) {
      all += std::visit([&](auto number) { return text(' ', id, '=', &std::hexfloat, number); },
                        value);
    }
    return all;
  }

  void add_resources(const std::vector<TensorInfo>& tensors, bool are_outputs) {
    // The tensors of an array come in order, and share their binding.
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> next_element;
    for (const TensorInfo& tensor : tensors) {
      const std::string name = text(are_outputs ? "output '" : "input '", tensor.name, "'");
      require(tensor.binding.has_value(), name, " has no binding");
      const auto [set, binding] = *tensor.binding;
      GraphResource resource{text(name, " (set ", set, ", binding ", binding, ")"), *tensor.binding,
                             next_element[{set, binding}]++, are_outputs};
      const auto* info = find_resource_info(info_, resource.binding, resource.array_element);
      if (info == nullptr) {
        info = find_resource_info(info_, resource.binding, std::nullopt);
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
      model_ = load_model(open_sizes(module_.words));
    }
  }

  const Device& device_;
  const VkDataGraphPipelineCreateInfoARM& info_;
  const ShaderModule& module_;
  const VkDataGraphPipelineShaderModuleCreateInfoARM& code_;
  std::string name_;
  LoadOptions load_;
  Model model_;
  std::vector<GraphResource> resources_;
  std::vector<std::string> warnings_;
};

} // namespace

GraphSource read_module_graph(const Device& device, const VkDataGraphPipelineCreateInfoARM& info,
                              const VkDataGraphPipelineShaderModuleCreateInfoARM& code) {
  const std::shared_ptr<const ShaderModule> module = find_module(device, code.module, info.pNext);
  require(module && module->has_graph, "the shader module has no data graph");
  return ModuleReader(device, info, *module, code).read();
}

} // namespace sennit::layer
