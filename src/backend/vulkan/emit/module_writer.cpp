#include "backend/vulkan/emit/module_writer.hpp"

#include "base/lists.hpp"
#include "spirv/binary.hpp"
#include <algorithm>

namespace sennit::vulkan {
namespace {

using enum spv::Op;

Fields operator+(Fields front, const Fields& back) {
  append(front, back);
  return front;
}

Fields string_literal(std::string_view characters) {
  const spirv::Words words = spirv::string_literal(characters);
  return {words.begin(), words.end()};
}

void encode(std::vector<Word>& words, spv::Op op, const Fields& operands) {
  spirv::Words plain(operands.size());
  std::ranges::transform(operands, plain.begin(), &Field::word);
  spirv::append_instruction(words, static_cast<Word>(op), plain);
}

} // namespace

Fields fields(const Ids& ids, Fields front) {
  append(front, ids);
  return front;
}

ModuleWriter::ModuleWriter() {
  require(main_, spv::Capability::Shader);
  const Id nothing = type(OpTypeVoid);
  define(main_, OpFunction, nothing,
         {spv::FunctionControlMask::MaskNone, type(OpTypeFunction, {nothing})});
  start_block(reserve());
}

void ModuleWriter::decorate(Id target, spv::Decoration decoration, const Fields& literals) {
  decorations_.push_back({OpDecorate, Fields{target, decoration} + literals, target});
}

void ModuleWriter::set_member_offset(Id structure, Word member, Word offset) {
  decorations_.push_back(
      {OpMemberDecorate, {structure, member, spv::Decoration::Offset, offset}, structure});
}

void ModuleWriter::set_float_mode(spv::ExecutionMode mode, spv::Capability capability, Word width) {
  require(main_, capability);
  float_modes_.emplace(mode, width);
}

Id ModuleWriter::type(spv::Op op, const Fields& operands) {
  Id& id = declared_[{op, operands}];
  if (!id) {
    id = distinct_type(op, operands);
  }
  return id;
}

Id ModuleWriter::constant(spv::Op op, Id result_type, const Fields& literals) {
  Id& id = declared_[{op, Fields{result_type} + literals}];
  if (!id) {
    id = reserve();
    declarations_.push_back({op, Fields{result_type, id} + literals, id});
  }
  return id;
}

Id ModuleWriter::distinct_type(spv::Op op, const Fields& operands) {
  const Id id = reserve();
  declarations_.push_back({op, Fields{id} + operands, id});
  return id;
}

Id ModuleWriter::pointer_type(spv::StorageClass storage, Id pointee) {
  return type(OpTypePointer, {storage, pointee});
}

Id ModuleWriter::variable(spv::StorageClass storage, Id pointee) {
  const Id pointer = pointer_type(storage, pointee);
  const Id id = reserve();
  declarations_.push_back({OpVariable, {pointer, id, storage}, id});
  return interface_.emplace_back(id);
}

void ModuleWriter::execute(spv::Op op, const Fields& operands) {
  code_.push_back({op, operands});
}

Id ModuleWriter::compute(spv::Op op, Id result_type, const Fields& operands) {
  const Id result = reserve();
  define(result, op, result_type, operands);
  return result;
}

void ModuleWriter::define(Id result, spv::Op op, Id result_type, const Fields& operands) {
  code_.push_back({op, Fields{result_type, result} + operands, result});
}

Id ModuleWriter::call(GLSLstd450 function, Id result_type, const Ids& operands) {
  return compute(OpExtInst, result_type, fields(operands, {glsl_, function}));
}

void ModuleWriter::start_block(Id label) {
  execute(OpLabel, {label});
  current_block_ = label;
}

/// By id. Entry 0 stands for instructions with effects.
std::vector<bool> ModuleWriter::find_live() const {
  std::vector<Ids> uses(next_id_);
  uses[0] = kept_;
  for (const Section* section : {&declarations_, &code_}) {
    for (const Instruction& instruction : *section) {
      for (const Field operand : instruction.operands) {
        if (operand.is_id) {
          uses[instruction.subject.number].push_back({operand.word});
        }
      }
    }
  }
  std::vector<bool> is_live(next_id_);
  for (Ids pending(1); !pending.empty();) {
    const Word number = pending.back().number;
    pending.pop_back();
    if (!is_live[number]) {
      is_live[number] = true;
      pending.insert(pending.end(), uses[number].begin(), uses[number].end());
    }
  }
  return is_live;
}

Module ModuleWriter::finish(Word group_size) {
  execute(OpReturn);
  execute(OpFunctionEnd);
  const std::vector<bool> is_live = find_live();
  std::erase_if(interface_, [&](Id variable) { return !is_live[variable.number]; });

  constexpr Word version = 0x00010600;
  constexpr Word generator = 0;
  constexpr Word schema = 0;
  Module result{{spv::MagicNumber, version, generator, next_id_, schema}};
  std::vector<Word>& words = result.words;
  for (const auto& [cause, capability] : needs_) {
    if (is_live[cause.number] && result.capabilities.insert(capability).second) {
      encode(words, OpCapability, {capability});
    }
  }
  if (result.capabilities.contains(spv::Capability::CooperativeMatrixKHR)) {
    encode(words, OpExtension, string_literal("SPV_KHR_cooperative_matrix"));
  }
  const bool has_model = result.capabilities.contains(spv::Capability::VulkanMemoryModel);
  encode(words, OpExtInstImport, Fields{glsl_} + string_literal("GLSL.std.450"));
  encode(words, OpMemoryModel,
         {spv::AddressingModel::Logical,
          has_model ? spv::MemoryModel::Vulkan : spv::MemoryModel::GLSL450});
  encode(
      words, OpEntryPoint,
      fields(interface_, Fields{spv::ExecutionModel::GLCompute, main_} + string_literal("main")));
  encode(words, OpExecutionMode, {main_, spv::ExecutionMode::LocalSize, group_size, 1, 1});
  for (const auto& [mode, width] : float_modes_) {
    encode(words, OpExecutionMode, {main_, mode, width});
  }
  for (const Section* section : {&decorations_, &declarations_, &code_}) {
    for (const Instruction& instruction : *section) {
      if (is_live[instruction.subject.number]) {
        encode(words, instruction.op, instruction.operands);
      }
    }
  }
  return result;
}

} // namespace sennit::vulkan
