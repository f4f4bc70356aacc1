#include "vulkan/generate/module_writer.hpp"

#include "base/error.hpp"

#include <cstring>

namespace sennit::vulkan {
namespace {

Words operator+(Words front, const Words& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Words string_literal(std::string_view characters) {
  Words words(characters.size() / sizeof(Word) + 1);
  std::memcpy(words.data(), characters.data(), characters.size());
  return words;
}

void append(Words& section, spv::Op op, const Words& operands) {
  const size_t length = operands.size() + 1;
  ensure(length <= 0xffff, "a SPIR-V instruction cannot have ", length, " words");
  section.push_back(word(length) << spv::WordCountShift | word(op));
  section.insert(section.end(), operands.begin(), operands.end());
}

} // namespace

ModuleWriter::ModuleWriter() {
  const Id nothing = type(spv::Op::OpTypeVoid);
  define(main_, spv::Op::OpFunction, nothing,
         {word(spv::FunctionControlMask::MaskNone), type(spv::Op::OpTypeFunction, {nothing})});
  start_block(reserve());
}

Id ModuleWriter::type(spv::Op op, const Words& operands) {
  Id& id = declared_[{op, operands}];
  if (id == 0) {
    id = distinct_type(op, operands);
  }
  return id;
}

Id ModuleWriter::constant(spv::Op op, Id result_type, const Words& literals) {
  Id& id = declared_[{op, Words{result_type} + literals}];
  if (id == 0) {
    id = reserve();
    append(declarations_, op, Words{result_type, id} + literals);
  }
  return id;
}

Id ModuleWriter::distinct_type(spv::Op op, const Words& operands) {
  const Id id = reserve();
  append(declarations_, op, Words{id} + operands);
  return id;
}

Id ModuleWriter::pointer_type(spv::StorageClass storage, Id pointee) {
  return type(spv::Op::OpTypePointer, {word(storage), pointee});
}

Id ModuleWriter::variable(spv::StorageClass storage, Id pointee) {
  const Id id = reserve();
  append(declarations_, spv::Op::OpVariable, {pointer_type(storage, pointee), id, word(storage)});
  interface_.push_back(id);
  return id;
}

void ModuleWriter::decorate(Id target, spv::Decoration decoration, const Words& literals) {
  append(decorations_, spv::Op::OpDecorate, Words{target, word(decoration)} + literals);
}

void ModuleWriter::set_member_offset(Id structure, Word member, Word offset) {
  append(decorations_, spv::Op::OpMemberDecorate,
         {structure, member, word(spv::Decoration::Offset), offset});
}

void ModuleWriter::execute(spv::Op op, const Words& operands) {
  append(code_, op, operands);
}

Id ModuleWriter::compute(spv::Op op, Id result_type, const Words& operands) {
  const Id result = reserve();
  define(result, op, result_type, operands);
  return result;
}

void ModuleWriter::define(Id result, spv::Op op, Id result_type, const Words& operands) {
  execute(op, Words{result_type, result} + operands);
}

Id ModuleWriter::call(GLSLstd450 function, Id result_type, const Words& operands) {
  return compute(spv::Op::OpExtInst, result_type, Words{glsl_, word(function)} + operands);
}

void ModuleWriter::start_block(Id label) {
  execute(spv::Op::OpLabel, {label});
  current_block_ = label;
}

Words ModuleWriter::finish(const std::array<Word, 3>& workgroup_size) {
  execute(spv::Op::OpReturn);
  execute(spv::Op::OpFunctionEnd);

  constexpr Word version = 0x00010600;
  constexpr Word generator = 0;
  constexpr Word schema = 0;
  Words head{spv::MagicNumber, version, generator, next_id_, schema};
  for (const spv::Capability capability : capabilities_) {
    append(head, spv::Op::OpCapability, {word(capability)});
  }
  append(head, spv::Op::OpExtInstImport, Words{glsl_} + string_literal("GLSL.std.450"));
  append(head, spv::Op::OpMemoryModel,
         {word(spv::AddressingModel::Logical), word(spv::MemoryModel::GLSL450)});
  append(head, spv::Op::OpEntryPoint,
         Words{word(spv::ExecutionModel::GLCompute), main_} + string_literal("main") + interface_);
  const auto [x, y, z] = workgroup_size;
  append(head, spv::Op::OpExecutionMode, {main_, word(spv::ExecutionMode::LocalSize), x, y, z});
  return head + decorations_ + declarations_ + code_;
}

} // namespace sennit::vulkan
