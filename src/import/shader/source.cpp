// Describes a shader's bindings and constants, and turns the user's options into a dispatch.
#include "import/shader/source.hpp"

#include "base/error.hpp"
#include "import/shader/addresses.hpp"
#include "import/shader/dispatch.hpp"
#include "import/shader/images.hpp"
#include "import/shader/tensors.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using Kind = Resource::Kind;
using spv::Op;

BindingInfo describe_binding(const Program& program, const Resource& resource) {
  constexpr std::array kinds{"storage buffer", "uniform buffer", "tensor", "storage image",
                             "sampled image"};
  std::string type = describe(*resource.type);
  if (resource.kind == Kind::tensor) {
    type = to_string(declared_tensor(program, *resource.type));
  } else if (resource.is_image() && format_of(program, *resource.type) != nullptr) {
    type = format_of(program, *resource.type)->name;
  }
  return {resource.name, resource.binding, kinds.at(static_cast<size_t>(resource.kind)), type,
          resource.is_writable};
}

/// The tensor that suits a resource best.
TensorInfo natural_tensor(const Program& program, const Resource& resource) {
  TensorInfo info{.element = resource.type->element.value_or(ElementType::u8)};
  if (resource.kind == Kind::tensor) {
    info = declared_tensor(program, *resource.type);
  } else if (resource.is_image()) {
    const Format* format = format_of(program, *resource.type);
    info.element = format != nullptr ? format->element : ElementType::u8;
    info.shape = {{}, {}, {format != nullptr ? format->channels : 4}};
  }
  return info;
}

/// By "BINDING", "SET.BINDING" or name. A bare number means set 0, unless only another has it.
size_t find_resource(const Program& program, const std::string& name) {
  std::vector<size_t> in_other_sets;
  std::vector<std::string> known;
  for (size_t i = 0; i < program.resources.size(); ++i) {
    const Resource& resource = program.resources[i];
    const auto [set, binding] = resource.binding;
    if (name == resource.name || name == text(set, '.', binding) ||
        (set == 0 && name == text(binding))) {
      return i;
    }
    if (name == text(binding)) {
      in_other_sets.push_back(i);
    }
    known.push_back(text(set, '.', binding, " (", resource.name, ')'));
  }
  require(in_other_sets.size() == 1, "'", name, "' names no single binding: the shader has ",
          known.empty() ? "none" : join(known));
  return in_other_sets[0];
}

class ShaderSource final : public Source {
public:
  ShaderSource(spirv::Words words, const LoadOptions& options)
      : program_(std::move(words), options.specialization), options_(options.shader) {
    info_.format = "shader";
    info_.entry_points = program_.entry_points;
    info_.specialization_constants = spirv::list_specialization_constants(program_.module);
    if (options.entry_point.empty() && info_.entry_points.size() > 1) {
      return;
    }
    program_.enter(options.entry_point);
    info_.metadata["workgroup size"] = join(program_.group_size, "x");
    info_.unsupported_operators = unsupported_features(program_);
    info_.push_constants = list_push_constants(program_);
    // A resource of an unsupported type is unknown, and so would be the options that name it.
    bind_resources(info_.unsupported_operators.empty() ? options_ : ShaderOptions{});
  }

  const ModelInfo& info() const override { return info_; }

  void require_entry_point() const override {
    require(program_.entry != 0, "the module has several entry points, so one must be named: ",
            join(info_.entry_points));
  }

  graph::NodeIds lower(graph::Builder& builder, const graph::NodeIds& inputs,
                       const GraphConstants&) const override {
    require_entry_point();
    require(options_.groups.has_value(), "a shader needs its workgroup counts (--groups X,Y,Z)");
    Dispatch call{*options_.groups, encode_push_constants(program_, options_.push), arguments_};
    call.subgroup_size = options_.subgroup_size.value_or(call.subgroup_size);
    call.hides_push_constants =
        std::ranges::any_of(options_.push, [](const auto& entry) { return entry.second.empty(); });
    for (size_t i = 0; Argument& argument : call.arguments) {
      if (std::holds_alternative<graph::NodeId>(argument.contents)) {
        argument.contents = inputs.at(i++);
      }
    }
    builder.set_name(program_.name);
    const graph::NodeIds values = dispatch(builder, program_, call);
    graph::NodeIds outputs;
    for (size_t i = 0; i < values.size(); ++i) {
      if (program_.resources[i].is_writable) {
        outputs.push_back(values[i]);
      }
    }
    require(!outputs.empty(), "the shader has no writable binding, and so no result");
    return outputs;
  }

private:
  void bind_resources(const ShaderOptions& options) {
    for (const Resource& resource : program_.resources) {
      if (program_.uses_addresses && resource.is_buffer()) {
        info_.metadata["address of " + resource.name] = text(address_of(arguments_.size()));
      }
      arguments_.push_back({resource.binding});
      info_.bindings.push_back(describe_binding(program_, resource));
    }
    for (const auto& [name, type] : options.outputs) {
      const size_t i = find_resource(program_, name);
      require(program_.resources[i].is_writable, describe(program_.resources[i]),
              " is read-only, and cannot be an output");
      arguments_[i].contents = type;
    }
    for (const auto& [name, sampler] : options.samplers) {
      const size_t i = find_resource(program_, name);
      require(program_.resources[i].kind == Kind::sampled_image, describe(program_.resources[i]),
              " is no sampled image, and takes no sampler");
      arguments_[i].sampler = sampler;
    }
    for (size_t i = 0; const Resource& resource : program_.resources) {
      TensorInfo tensor = natural_tensor(program_, resource);
      tensor.name = resource.name;
      tensor.binding = resource.binding;
      if (const auto* given = std::get_if<TensorType>(&arguments_[i++].contents)) {
        tensor.element = given->element;
        tensor.shape.emplace();
        for (const int64_t extent : given->shape) {
          tensor.shape->push_back({extent});
        }
      } else {
        info_.inputs.push_back(tensor);
      }
      if (resource.is_writable) {
        info_.outputs.push_back(tensor);
      }
    }
  }

  Program program_;
  ShaderOptions options_;
  ModelInfo info_;
  /// One for each resource. Those that hold a node stand for the inputs.
  std::vector<Argument> arguments_;
};

} // namespace

bool is_shader(const spirv::Words& words) {
  bool has_stage = false;
  bool has_graph = false;
  spirv::for_each_instruction(words, [&](uint32_t opcode, std::span<const uint32_t>) {
    has_stage = has_stage || Op{opcode} == Op::OpEntryPoint;
    has_graph = has_graph || Op{opcode} == Op::OpGraphEntryPointARM;
  });
  return has_stage && !has_graph;
}

std::unique_ptr<Source> load(spirv::Words words, const LoadOptions& options) {
  return std::make_unique<ShaderSource>(std::move(words), options);
}

} // namespace sennit::import::shader
