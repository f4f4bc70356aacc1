// Connects a module's descriptors to the resources that its segment binds to them.
#include "import/vgf/segments.hpp"

#include "base/declaration.hpp"
#include "base/error.hpp"
#include "import/shader/dispatch.hpp"
#include "import/stored_constant.hpp"
#include "import/tosa/spirv_graph.hpp"
#include "spirv/glsl.hpp"

#include <algorithm>
#include <set>

namespace sennit::import::vgf {
namespace {

using graph::NodeId;

/// TOSA's integers are signless, where the file's formats have a sign.
bool differ_only_in_sign(ElementType a, ElementType b) {
  return a == b || (is_integer(a) && is_integer(b) && size_of(a) == size_of(b));
}

/// SPIR-V has no tensors without axes, so those of the file have one axis in the module.
TensorType as_declared(TensorType type, const TensorInfo& declared) {
  if (differ_only_in_sign(type.element, declared.element)) {
    type.element = declared.element;
  }
  const std::optional<Shape> shape = declared.fixed_shape();
  if (shape && shape->size() <= 1 && element_count(*shape) == 1 && element_count(type.shape) == 1) {
    type.shape = *shape;
  }
  require(fits(declared, type), "expected ", to_string(declared), ", but got ", type);
  return type;
}

/// A slot holds one resource, which would stand for every tensor of an array.
void require_own_bindings(const std::vector<TensorInfo>& tensors) {
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (const TensorInfo& tensor : tensors) {
    if (tensor.binding && !seen.emplace(tensor.binding->set, tensor.binding->binding).second) {
      fail_unsupported("'", tensor.name, "' shares its binding, as the tensors of an array do");
    }
  }
}

class GraphStage final : public Stage {
public:
  GraphStage(const Segment& segment, std::unique_ptr<Source> graph)
      : segment_(segment), graph_(std::move(graph)) {
    graph_->require_entry_point();
    require_own_bindings(info().inputs);
    require_own_bindings(info().outputs);
    for (const auto& [id, declared] : info().constants) {
      const auto found = segment.constants.find(id);
      require(found != segment.constants.end(), "graph constant ", id, " is missing: expected ",
              to_string(declared));
      constants_[id] = with_context(text("graph constant ", id),
                                    [&] { return retyped(found->second, declared); });
    }
  }

  const ModelInfo& info() const override { return graph_->info(); }
  std::vector<std::string> notices() const override { return graph_->notices(); }

  void lower(graph::Builder& builder, Memory& memory) const override {
    graph::NodeIds inputs;
    for (const TensorInfo& declared : info().inputs) {
      inputs.push_back(with_context("input '" + declared.name + "'", [&] {
        const NodeId value = memory.read(find_resource(declared));
        const TensorType type = as_declared(builder.type(value), declared);
        return builder.reshape(reinterpret(builder, value, type.element), type.shape);
      }));
    }
    const graph::NodeIds results = graph_->lower(builder, inputs, constants_);
    for (size_t i = 0; i < results.size(); ++i) {
      with_context("output '" + info().outputs[i].name + "'", [&] {
        const size_t resource = find_resource(info().outputs[i]);
        as_declared(builder.type(results[i]), memory.resource(resource).declared);
        memory.write(resource, results[i]);
      });
    }
  }

private:
  static graph::Constant retyped(const graph::Constant& constant, const TensorInfo& declared) {
    const TensorType type = as_declared(constant.storage.type(), declared);
    if (type == constant.storage.type()) {
      return constant;
    }
    const auto owner = std::make_shared<Tensor>(constant.storage);
    return identified(Tensor::borrow(type, owner->data(), owner));
  }

  size_t find_resource(const TensorInfo& declared) const {
    require(declared.binding.has_value(), "it has no binding");
    const auto [set, binding] = *declared.binding;
    const auto slot = std::ranges::find_if(segment_.slots, [&](const Slot& candidate) {
      return candidate.binding.set == set && candidate.binding.binding == binding;
    });
    require(slot != segment_.slots.end(), "no resource is bound to ", set, ".", binding);
    return slot->resource;
  }

  const Segment& segment_;
  std::unique_ptr<Source> graph_;
  GraphConstants constants_;
};

/// Rows x columns x channels. The file may add a batch of one, or leave out a single channel.
Shape image_shape(const Shape& declared, int64_t channels) {
  Shape shape = declared;
  if (channels == 1 && (shape.size() < 3 || shape.back() != 1)) {
    shape.push_back(1);
  }
  if (shape.size() == 4 && shape.front() == 1) {
    shape.erase(shape.begin());
  }
  if (shape.size() != 3) {
    fail_unsupported("an image of the shape ", declared, ": expected rows, columns and channels");
  }
  return shape;
}

class ShaderStage final : public Stage {
public:
  ShaderStage(const Segment& segment, std::shared_ptr<const shader::Program> program,
              std::vector<ParameterInfo> specialization_constants, const ShaderOptions& options)
      : segment_(segment), program_(std::move(program)) {
    info_.operators["shader"] = 1;
    info_.unsupported_operators = shader::unsupported_features(*program_);
    info_.specialization_constants = std::move(specialization_constants);
    info_.push_constants = shader::list_push_constants(*program_);
    for (const ParameterInfo& constant : info_.push_constants) {
      if (const auto found = options.push.find(constant.name); found != options.push.end()) {
        push_.insert(*found);
      }
    }
  }

  const ModelInfo& info() const override { return info_; }

  void lower(graph::Builder& builder, Memory& memory) const override {
    shader::Dispatch call{segment_.groups, shader::encode_push_constants(*program_, push_)};
    for (const Slot& slot : segment_.slots) {
      call.arguments.push_back(bind(slot, builder, memory));
    }
    const graph::NodeIds results = shader::dispatch(builder, *program_, call);
    for (size_t i = 0; i < results.size(); ++i) {
      const NodeId* const before = std::get_if<NodeId>(&call.arguments[i].contents);
      if (before == nullptr || *before != results[i]) {
        memory.write(segment_.slots[i].resource, results[i]);
      }
    }
  }

private:
  shader::Argument bind(const Slot& slot, graph::Builder& builder, Memory& memory) const {
    const Resource& resource = memory.resource(slot.resource);
    const auto as_seen = [&](const Shape& shape) {
      return resource.kind == Resource::Kind::image ? image_shape(shape, resource.channels) : shape;
    };
    const bool is_input = std::ranges::count(segment_.inputs, slot.resource) != 0;
    if (is_input || memory.is_filled(slot.resource)) {
      const NodeId value = resource.kind == Resource::Kind::buffer
                               ? memory.read_bytes(slot.resource)
                               : memory.read(slot.resource);
      return {slot.binding, builder.reshape(value, as_seen(builder.shape(value))), resource.sampler,
              resource.packed};
    }
    const std::optional<Shape> shape = resource.declared.fixed_shape();
    if (!shape) {
      fail_unsupported("a shader's result needs a shape, but resource ", slot.resource, " is ",
                       to_string(resource.declared));
    }
    return {slot.binding, TensorType{resource.declared.element, as_seen(*shape)}, resource.sampler,
            resource.packed};
  }

  const Segment& segment_;
  std::shared_ptr<const shader::Program> program_;
  std::map<std::string, std::vector<Number>> push_;
  ModelInfo info_;
};

spirv::Specialization own_part(const spirv::Specialization& all,
                               const std::vector<ParameterInfo>& constants) {
  spirv::Specialization own;
  for (const ParameterInfo& constant : constants) {
    if (const auto found = all.find(constant.id); found != all.end()) {
      own.insert(*found);
    }
  }
  return own;
}

spirv::Words read_code(const Module& module) {
  if (module.code.empty()) {
    fail_unsupported("its module has no code, which the application is meant to bring");
  }
  switch (module.language) {
  case Module::Language::spirv:
    return spirv::read_binary(module.code);
  case Module::Language::glsl:
    return spirv::compile_glsl(io::as_text(module.code));
  default:
    fail_unsupported("its module is ",
                     module.language == Module::Language::hlsl ? "HLSL" : "of an unknown kind",
                     ", but only SPIR-V and GLSL are supported");
  }
}

} // namespace

std::unique_ptr<Stage> parse_segment(const Segment& segment, const LoadOptions& options) {
  spirv::Words words = read_code(segment.module);
  const spirv::Module module(words);
  std::vector<ParameterInfo> constants = spirv::list_specialization_constants(module);
  const spirv::Specialization specialization = own_part(options.specialization, constants);
  if (segment.module.is_graph) {
    return std::make_unique<GraphStage>(
        segment, tosa::load_spirv_graph(module, segment.module.entry_point, specialization));
  }
  // Source code has one entry point, which is called "main" whatever the file says.
  const bool is_source = segment.module.language == Module::Language::glsl;
  return std::make_unique<ShaderStage>(
      segment,
      shader::parse(std::move(words), is_source ? "" : segment.module.entry_point, specialization),
      std::move(constants), options.shader);
}

} // namespace sennit::import::vgf
