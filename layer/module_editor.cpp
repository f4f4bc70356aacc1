#include "module_editor.hpp"

#include <algorithm>

namespace sennit::layer {
namespace {

using spv::Op;

/// SPIR-V forbids declaring one of these twice.
bool is_unique_type(Op op) {
  return op == Op::OpTypeVoid || op == Op::OpTypeBool || op == Op::OpTypeInt ||
         op == Op::OpTypeVector || op == Op::OpTypeFunction || op == Op::OpTypeTensorARM ||
         op == Op::OpTypeGraphARM;
}

Words operands_of(const spirv::Instruction& instruction) {
  return {instruction.operands.begin(), instruction.operands.end()};
}

Words prefixed(const Words& first, Words rest) {
  rest.insert(rest.begin(), first.begin(), first.end());
  return rest;
}

} // namespace

void append(Words& section, Op op, const Words& operands) {
  spirv::append_instruction(section, word(op), operands);
}

ModuleEditor::ModuleEditor(const spirv::Module& module, std::span<const std::uint32_t> header)
    : header_(header.begin(), header.end()) {
  for (const spirv::Instruction& instruction : module.instructions()) {
    if (is_unique_type(instruction.op)) {
      types_[{instruction.op, operands_of(instruction)}] = instruction.result;
    }
  }
}

void ModuleEditor::move_to(const spirv::Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::OpFunction) {
    section_ = &functions_;
  } else if (section_ == &preamble_ &&
             (op == Op::OpLine || op == Op::OpNoLine || spirv::name_of(op).starts_with("OpType"))) {
    section_ = &globals_;
  }
}

void ModuleEditor::write(const spirv::Instruction& instruction) {
  if (instruction.op == Op::OpCapability) {
    return require(spv::Capability{instruction.operand(0)});
  }
  if (instruction.op == Op::OpExtension) {
    return require(instruction.string(0));
  }
  if (is_unique_type(instruction.op)) {
    return declare_type(instruction.result, instruction.op, operands_of(instruction));
  }
  Words leading{instruction.type, instruction.result};
  std::erase(leading, 0);
  write(instruction.op, prefixed(leading, operands_of(instruction)));
}

Id ModuleEditor::compute(Op op, Id type, Words operands) {
  const Id result = new_id();
  write(op, prefixed({type, result}, std::move(operands)));
  return result;
}

void ModuleEditor::declare_type(Id id, Op op, Words operands) {
  if (declared_.insert(id).second) {
    append(globals_, op, prefixed({id}, std::move(operands)));
  }
}

Id ModuleEditor::type(Op op, const Words& operands) {
  Id& id = types_[{op, operands}];
  id = id != 0 ? id : new_id();
  // One that the original declares further down moves up to here.
  declare_type(id, op, operands);
  return id;
}

Id ModuleEditor::new_type(Op op, Words operands) {
  const Id id = new_id();
  declare_type(id, op, std::move(operands));
  return id;
}

Id ModuleEditor::constant(std::uint32_t value) {
  Id& id = constants_[value];
  if (id == 0) {
    id = new_id();
    append(globals_, Op::OpConstant, {type(Op::OpTypeInt, {32, 0}), id, value});
  }
  return id;
}

Id ModuleEditor::null(Id type) {
  const Id id = new_id();
  append(globals_, Op::OpConstantNull, {type, id});
  return id;
}

void ModuleEditor::require(spv::Capability capability) {
  capabilities_.insert(capability);
}

void ModuleEditor::require(std::string_view extension) {
  extensions_.emplace(extension);
}

void ModuleEditor::decorate(Id target, spv::Decoration decoration, const Words& literals) {
  append(decorations_, Op::OpDecorate, prefixed({target, word(decoration)}, literals));
}

void ModuleEditor::decorate_member(Id type, std::uint32_t member, spv::Decoration decoration,
                                   const Words& literals) {
  append(decorations_, Op::OpMemberDecorate, prefixed({type, member, word(decoration)}, literals));
}

Words ModuleEditor::finish() const {
  Words words = header_;
  for (const spv::Capability capability : capabilities_) {
    append(words, Op::OpCapability, {word(capability)});
  }
  for (const std::string& extension : extensions_) {
    append(words, Op::OpExtension, spirv::string_literal(extension));
  }
  for (const Words* section :
       {&preamble_, &decorations_, &globals_, &functions_, &added_functions_}) {
    words.insert(words.end(), section->begin(), section->end());
  }
  return words;
}

} // namespace sennit::layer
