// Splits a module into instructions with SPIRV-Tools' parser, and indexes them.
#include "spirv/module.hpp"

#include "base/error.hpp"
#include "spirv/tools.hpp"
#include "spirv/validation.hpp"

namespace sennit::spirv {

std::string name_of(spv::Op op) {
  return text("Op", tools().opcode_name(static_cast<std::uint32_t>(op)));
}

std::uint32_t Instruction::operand(std::size_t index) const {
  require(index < operands.size(), "a SPIR-V instruction with opcode ", static_cast<int>(op),
          " has ", operands.size(), " operands, expected at least ", index + 1);
  return operands[index];
}

std::string Instruction::string(std::size_t index) const {
  std::string literal;
  for (;; ++index) {
    for (int shift = 0; shift < 32; shift += 8) {
      const auto character = static_cast<char>(operand(index) >> shift);
      if (character == '\0') {
        return literal;
      }
      literal += character;
    }
  }
}

Module::Module(Words words) : words_(std::move(words)) {
  validate_within_limits(words_);
  std::span<const std::uint32_t> rest = std::span(words_).subspan(header_words);
  for (const ParsedInstruction& parsed : tools().parse(words_)) {
    const std::size_t leading = 1 + (parsed.type != 0 ? 1 : 0) + (parsed.result != 0 ? 1 : 0);
    add({static_cast<spv::Op>(parsed.opcode), parsed.type, parsed.result,
         rest.first(parsed.word_count).subspan(leading)});
    rest = rest.subspan(parsed.word_count);
  }
}

void Module::add(const Instruction& instruction) {
  if (instruction.result != 0) {
    definitions_[instruction.result] = instructions_.size();
  }
  if (instruction.op == spv::Op::OpName) {
    names_[instruction.operand(0)] = instruction.string(1);
  }
  if (instruction.op == spv::Op::OpMemberName) {
    member_names_[{instruction.operand(0), instruction.operand(1)}] = instruction.string(2);
  }
  const auto literal = [&](std::size_t index) {
    return index < instruction.operands.size() ? instruction.operand(index) : 0;
  };
  if (instruction.op == spv::Op::OpDecorate) {
    decorations_[{instruction.operand(0), spv::Decoration{instruction.operand(1)}}] = literal(2);
  }
  if (instruction.op == spv::Op::OpMemberDecorate) {
    const spv::Decoration kind{instruction.operand(2)};
    member_decorations_[{instruction.operand(0), instruction.operand(1), kind}] = literal(3);
  }
  instructions_.push_back(instruction);
}

const Instruction& Module::definition(Id id) const {
  const auto found = definitions_.find(id);
  require(found != definitions_.end(), "the SPIR-V module does not define %", id);
  return instructions_[found->second];
}

std::string Module::name(Id id, const std::string& fallback) const {
  const auto found = names_.find(id);
  return found == names_.end() || found->second.empty() ? fallback : found->second;
}

std::optional<std::uint32_t> Module::decoration(Id id, spv::Decoration decoration) const {
  const auto found = decorations_.find({id, decoration});
  return found == decorations_.end() ? std::nullopt : std::optional(found->second);
}

std::string Module::member_name(Id type, std::uint32_t member) const {
  const auto found = member_names_.find({type, member});
  return found == member_names_.end() ? text(member) : found->second;
}

std::optional<std::uint32_t> Module::member_decoration(Id type, std::uint32_t member,
                                                       spv::Decoration decoration) const {
  const auto found = member_decorations_.find({type, member, decoration});
  return found == member_decorations_.end() ? std::nullopt : std::optional(found->second);
}

} // namespace sennit::spirv
