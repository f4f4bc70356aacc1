// A validated SPIR-V module as a list of instructions, with its definitions, names and decorations.
#pragma once

#include "spirv/binary.hpp"

#include <spirv/unified1/spirv.hpp11>

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

namespace sennit::spirv {

using Id = std::uint32_t;

struct Instruction {
  spv::Op op = spv::Op::OpNop;
  /// Zero where the instruction has none, as for the next.
  Id type = 0;
  Id result = 0;
  /// The words after the opcode, the type and the result.
  std::span<const std::uint32_t> operands;

  /// Throws an invalid-input error if there is no such word.
  std::uint32_t operand(std::size_t index) const;
  /// The literal string that starts at that word.
  std::string string(std::size_t index) const;
};

/// Such as "OpIAdd".
std::string name_of(spv::Op op);

/// The number of words that `literal` takes up.
inline std::size_t words_of(std::string_view literal) {
  return literal.size() / sizeof(std::uint32_t) + 1;
}

class Module {
public:
  /// Validates the words.
  explicit Module(Words words);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::vector<Instruction>& instructions() const { return instructions_; }
  const Instruction& definition(Id id) const;
  /// What `OpName` calls it, or else `fallback`.
  std::string name(Id id, const std::string& fallback) const;
  /// What `OpMemberName` calls a member of a struct, or else its index.
  std::string member_name(Id type, std::uint32_t member) const;
  /// The first literal of a decoration, or 0 for one that has none.
  std::optional<std::uint32_t> decoration(Id id, spv::Decoration decoration) const;
  std::optional<std::uint32_t> member_decoration(Id type, std::uint32_t member,
                                                 spv::Decoration decoration) const;

private:
  void add(const Instruction& instruction);

  Words words_;
  std::vector<Instruction> instructions_;
  std::unordered_map<Id, std::size_t> definitions_;
  std::unordered_map<Id, std::string> names_;
  std::map<std::pair<Id, spv::Decoration>, std::uint32_t> decorations_;
  std::map<std::pair<Id, std::uint32_t>, std::string> member_names_;
  std::map<std::tuple<Id, std::uint32_t, spv::Decoration>, std::uint32_t> member_decorations_;
};

} // namespace sennit::spirv
