// Reads an entry point: the functions that it reaches, its workgroup size and its resources.
#include "import/shader/program.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/shader/dispatch.hpp"
#include "import/shader/features.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using spirv::Instruction;
using spv::Decoration;
using spv::Op;
using spv::StorageClass;

/// Far beyond any device's limit.
constexpr int64_t largest_workgroup = 1 << 16;

const Instruction& find_entry_point(const Program& program, const std::string& name) {
  const std::vector<std::string>& names = program.entry_points;
  require(!names.empty(), "the SPIR-V module has no entry point");
  require(!name.empty() || std::ranges::count(names, names[0]) == std::ssize(names),
          "the module has several entry points, so one must be named: ", join(names));
  const Instruction* found = nullptr;
  for (const Instruction& entry : program.module.instructions()) {
    // Stages may share a name.
    if (entry.op == Op::OpEntryPoint && (name.empty() || entry.string(2) == name) &&
        (found == nullptr ||
         spv::ExecutionModel{entry.operand(0)} == spv::ExecutionModel::GLCompute)) {
      found = &entry;
    }
  }
  require(found != nullptr, "unknown entry point '", name, "': expected one of ", join(names));
  return *found;
}

std::array<int64_t, 3> read_group_size(const Program& program) {
  std::array<int64_t, 3> size{1, 1, 1};
  const auto read = [&](const auto& extent_along) {
    for (size_t axis = 0; axis < size.size(); ++axis) {
      size.at(axis) = extent_along(axis);
    }
  };
  // A constant that is marked as the size overrides the execution mode, and comes later.
  for (const Instruction& each : program.module.instructions()) {
    const bool is_mode = (each.op == Op::OpExecutionMode || each.op == Op::OpExecutionModeId) &&
                         each.operand(0) == program.entry;
    if (is_mode && spv::ExecutionMode{each.operand(1)} == spv::ExecutionMode::LocalSize) {
      read([&](size_t axis) { return each.operand(2 + axis); });
    } else if (is_mode && spv::ExecutionMode{each.operand(1)} == spv::ExecutionMode::LocalSizeId) {
      read([&](size_t axis) { return program.constants.scalar(each.operand(2 + axis)).bits; });
    } else if (each.op != Op::OpVariable &&
               program.module.decoration(each.result, Decoration::BuiltIn) ==
                   static_cast<uint32_t>(spv::BuiltIn::WorkgroupSize)) {
      const std::vector<Scalar> extents = program.constants.scalars(each.result);
      require(extents.size() == size.size(), "the workgroup size must have three components");
      read([&](size_t axis) { return extents[axis].bits; });
    }
  }
  require(std::ranges::min(size) > 0, "the workgroup size is ", join(size, "x"));
  if (std::ranges::max(size) > largest_workgroup ||
      size[0] * size[1] * size[2] > largest_workgroup) {
    fail_unsupported("a workgroup of ", join(size, "x"), " invocations: at most ",
                     largest_workgroup, " are supported");
  }
  return size;
}

bool has_only_read_only_members(const spirv::Module& module, const Type& type) {
  bool all_members = type.is_struct();
  for (uint32_t member = 0; member < type.members.size(); ++member) {
    all_members = all_members && module.member_decoration(type.id, member, Decoration::NonWritable);
  }
  return all_members;
}

/// A block without an instance name goes by its only member, or else by its own name.
std::string name_resource(const spirv::Module& module, Id variable, const Type& type,
                          DescriptorBinding binding) {
  std::string fallback = module.name(type.id, text(binding.set, '.', binding.binding));
  if (type.members.size() == 1 && module.member_name(type.id, 0) != "0") {
    fallback = module.member_name(type.id, 0);
  }
  return module.name(variable, fallback);
}

/// Samplers are none: how an image is sampled is told with the image.
std::optional<Resource> read_resource(const Program& program, Id variable) {
  using enum Resource::Kind;
  const spirv::Module& module = program.module;
  const std::optional<uint32_t> number = module.decoration(variable, Decoration::Binding);
  const StorageClass storage = program.storage_of(variable);
  const bool is_descriptor = storage == StorageClass::Uniform ||
                             storage == StorageClass::UniformConstant ||
                             storage == StorageClass::StorageBuffer;
  if (!number || !is_descriptor || !find_unsupported_variable(program, variable).empty()) {
    return std::nullopt;
  }
  const Type* type = &program.type_of(variable).part();
  type = type->op == Op::OpTypeSampledImage ? &type->part() : type;
  Resource resource{
      .binding = {module.decoration(variable, Decoration::DescriptorSet).value_or(0), *number},
      .type = type};
  if (type->is_struct()) {
    const bool is_storage = storage == StorageClass::StorageBuffer ||
                            module.decoration(type->id, Decoration::BufferBlock);
    resource.kind = is_storage ? storage_buffer : uniform_buffer;
  } else if (type->op == Op::OpTypeImage) {
    resource.kind = module.definition(type->id).operand(5) == 1 ? sampled_image : storage_image;
  } else if (type->op == Op::OpTypeTensorARM) {
    resource.kind = tensor;
  } else {
    return std::nullopt;
  }
  resource.name = name_resource(module, variable, *type, resource.binding);
  resource.is_writable = resource.kind != uniform_buffer && resource.kind != sampled_image &&
                         !module.decoration(variable, Decoration::NonWritable) &&
                         !has_only_read_only_members(module, *type);
  return resource;
}

/// With one entry point, what is declared counts even if it is not used.
void find_resources(Program& program) {
  std::map<std::tuple<uint32_t, uint32_t, Id>, Resource> found;
  for (const Instruction& each : program.module.instructions()) {
    if (each.op == Op::OpVariable &&
        (program.entry_points.size() == 1 || program.globals.contains(each.result))) {
      if (const std::optional<Resource> resource = read_resource(program, each.result)) {
        found[{resource->binding.set, resource->binding.binding, each.result}] = *resource;
      }
    }
  }
  std::vector<Resource>& resources = program.resources;
  for (const auto& [key, resource] : found) {
    if (resources.empty() || resources.back().binding.set != resource.binding.set ||
        resources.back().binding.binding != resource.binding.binding) {
      resources.push_back(resource);
    }
    Resource& first = resources.back();
    if (first.type != resource.type && !(first.type->is_struct() && resource.type->is_struct())) {
      program.unsupported.insert(text("two types for ", describe(first)));
    }
    first.is_writable = first.is_writable || resource.is_writable;
    program.resource_of[std::get<2>(key)] = resources.size() - 1;
  }
}

/// Each address among the push constants stands for a buffer, in a set after the shader's own. A
/// shader that could write none gets one more, for the addresses that it finds elsewhere.
void add_addressed_buffers(Program& program) {
  const spirv::Module& module = program.module;
  std::vector<Resource>& resources = program.resources;
  DescriptorBinding next{resources.empty() ? 0 : resources.back().binding.set + 1, 0};
  const auto add = [&](const std::string& name, const Type& type, std::optional<uint32_t> member) {
    resources.push_back({name, next, Resource::Kind::storage_buffer, &type,
                         !has_only_read_only_members(module, type), member});
    ++next.binding;
  };
  if (program.push_constants != 0) {
    const Type& block = program.pointee_of(program.push_constants);
    for (uint32_t member = 0; member < block.count; ++member) {
      if (const Type& type = block.part(member); type.is_address()) {
        add(module.member_name(block.id, member),
            program.types[module.definition(type.id).operand(1)], member);
      }
    }
  }
  if (std::ranges::none_of(resources, &Resource::is_writable)) {
    static const Type bytes{.op = Op::OpTypeInt, .element = ElementType::u8, .size = 1};
    add("memory", bytes, std::nullopt);
  }
}

void reach_from(Program& program, Id function, std::vector<Id>& callers) {
  require(std::ranges::count(callers, function) == 0, "the function ",
          program.module.name(function, text('%', function)), " calls itself");
  limits::nested_calls.check(std::ssize(callers));
  if (program.routines.contains(function)) {
    return;
  }
  const Routine& routine = program.routines[function] = read_routine(program.module, function);
  program.lasting.insert(routine.lasting.begin(), routine.lasting.end());
  callers.push_back(function);
  for (const BasicBlock& block : routine.blocks) {
    for (const Instruction& instruction : block.instructions) {
      program.unsupported.insert(find_unsupported_instruction(program, instruction));
      program.uses_addresses |=
          instruction.type != 0 && program.types[instruction.type].is_address();
      for (const Id pointer : pointers_among_operands(program, instruction)) {
        if (program.module.definition(pointer).op == Op::OpVariable &&
            program.storage_of(pointer) != StorageClass::Function) {
          program.globals.insert(pointer);
          program.unsupported.insert(find_unsupported_variable(program, pointer));
        }
      }
      if (instruction.op == Op::OpFunctionCall) {
        reach_from(program, instruction.operand(0), callers);
      }
    }
  }
  callers.pop_back();
}

} // namespace

Program::Program(spirv::Words words, const spirv::Specialization& specialization)
    : module(std::move(words)), constants(module, specialization), types(module, constants) {
  for (const Instruction& instruction : module.instructions()) {
    if (instruction.op == Op::OpEntryPoint) {
      entry_points.push_back(instruction.string(2));
    }
    if (module.decoration(instruction.result, Decoration::NoContraction) ||
        module.decoration(instruction.result, Decoration::FPFastMathMode)) {
      may_contract = false;
    }
  }
}

void Program::reach(Id function) {
  std::vector<Id> callers;
  reach_from(*this, function, callers);
  unsupported.erase("");
}

void Program::enter(const std::string& entry_point) {
  const Instruction& declaration = find_entry_point(*this, entry_point);
  entry = declaration.operand(1);
  name = declaration.string(2);
  unsupported = find_unsupported_modes(*this, declaration);
  reach(entry);
  group_size = read_group_size(*this);
  find_resources(*this);
  for (const Id variable : globals) {
    const Type& pointer = type_of(variable);
    if (storage_of(variable) == StorageClass::PushConstant && !pointer.parts.empty() &&
        pointer.part().is_struct()) {
      require(push_constants == 0, "the shader uses two blocks of push constants");
      push_constants = variable;
    }
  }
  if (uses_addresses) {
    add_addressed_buffers(*this);
  }
}

StorageClass Program::storage_of(Id value) const {
  return StorageClass{module.definition(module.definition(value).type).operand(0)};
}

const Type& Program::pointee_of(Id value) const {
  return types[module.definition(module.definition(value).type).operand(1)];
}

std::string Program::set_of(const Instruction& instruction) const {
  return module.definition(instruction.operand(0)).string(0);
}

std::string describe(const Resource& resource) {
  return text("binding ", resource.binding.set, '.', resource.binding.binding, " ('", resource.name,
              "')");
}

std::shared_ptr<const Program> parse(spirv::Words words, const std::string& entry_point,
                                     const spirv::Specialization& specialization) {
  const auto program = std::make_shared<Program>(std::move(words), specialization);
  program->enter(entry_point);
  return program;
}

std::vector<std::string> unsupported_features(const Program& program) {
  return {program.unsupported.begin(), program.unsupported.end()};
}

} // namespace sennit::import::shader
