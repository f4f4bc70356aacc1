// Writes a changed copy of a SPIR-V module, with whatever declarations the changes need.
#pragma once

#include "spirv/module.hpp"

#include <set>
#include <utility>

namespace sennit::layer {

using spirv::Id;
using spirv::Words;

template <typename Enumeration>
constexpr std::uint32_t word(Enumeration value) {
  return static_cast<std::uint32_t>(value);
}

/// `operands` start with the type and the result, where the instruction has them.
void append(Words& section, spv::Op op, const Words& operands);

class ModuleEditor {
public:
  /// `header` is the original's first five words.
  ModuleEditor(const spirv::Module& module, std::span<const std::uint32_t> header);

  /// Must see each of the original's instructions in turn, whether it is kept or not.
  void move_to(const spirv::Instruction& instruction);
  /// Writes an instruction at the current place.
  void write(const spirv::Instruction& instruction);
  void write(spv::Op op, const Words& operands) { append(*section_, op, operands); }
  /// The same for one with a new result, which it returns.
  Id compute(spv::Op op, Id type, Words operands);

  Id new_id() { return header_[bound_word]++; }
  /// Finds or declares a type of a kind that cannot be declared twice. Declarations go at the
  /// current place, or once the functions have begun, before those.
  Id type(spv::Op op, const Words& operands);
  /// Declares a type that equals no other.
  Id new_type(spv::Op op, Words operands);
  Id constant(std::uint32_t value);
  Id null(Id type);
  void require(spv::Capability capability);
  void require(std::string_view extension);
  void decorate(Id target, spv::Decoration decoration, const Words& literals = {});
  void decorate_member(Id type, std::uint32_t member, spv::Decoration decoration,
                       const Words& literals = {});
  /// Lets `body` write a function, which goes after all others.
  template <typename Body>
  void add_function(Body body) {
    Words* const place = std::exchange(section_, &added_functions_);
    body();
    section_ = place;
  }

  Words finish() const;

private:
  static constexpr std::size_t bound_word = 3;

  /// Unless it has been declared already.
  void declare_type(Id id, spv::Op op, Words operands);

  Words header_;
  std::set<spv::Capability> capabilities_;
  std::set<std::string> extensions_;
  /// From the imports to the decorations.
  Words preamble_;
  Words decorations_;
  Words globals_;
  Words functions_;
  Words added_functions_;
  Words* section_ = &preamble_;

  std::map<std::pair<spv::Op, Words>, Id> types_;
  std::set<Id> declared_;
  std::map<std::uint32_t, Id> constants_;
};

} // namespace sennit::layer
