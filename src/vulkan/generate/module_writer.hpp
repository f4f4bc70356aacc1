// Writes a SPIR-V 1.6 module that holds one compute shader. Declarations, decorations and code may
// be added in any order: each goes to its own section.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp11>

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace sennit::vulkan {

using Word = std::uint32_t;
using Words = std::vector<Word>;
using Id = Word;

template <typename Enumeration>
constexpr Word word(Enumeration value) {
  return static_cast<Word>(value);
}

class ModuleWriter {
public:
  /// Starts the first block of the entry point.
  ModuleWriter();

  /// An id that can be used before it is defined.
  Id reserve() { return next_id_++; }
  void require(spv::Capability capability) { capabilities_.insert(capability); }

  /// Equal types get one id, as do equal constants.
  Id type(spv::Op op, const Words& operands = {});
  Id constant(spv::Op op, Id result_type, const Words& literals = {});
  /// A type that equals no other, to be decorated.
  Id distinct_type(spv::Op op, const Words& operands);
  Id pointer_type(spv::StorageClass storage, Id pointee);
  /// A global variable, which becomes part of the entry point's interface.
  Id variable(spv::StorageClass storage, Id pointee);
  void decorate(Id target, spv::Decoration decoration, const Words& literals = {});
  void set_member_offset(Id structure, Word member, Word offset);

  /// Appends an instruction that has no result.
  void execute(spv::Op op, const Words& operands = {});
  Id compute(spv::Op op, Id result_type, const Words& operands);
  /// Like `compute`, for a result that was reserved.
  void define(Id result, spv::Op op, Id result_type, const Words& operands);
  Id call(GLSLstd450 function, Id result_type, const Words& operands);
  void start_block(Id label);
  Id current_block() const { return current_block_; }

  /// The module, whose entry point is named "main" and returns from the current block.
  Words finish(const std::array<Word, 3>& workgroup_size);

private:
  Id next_id_ = 1;
  Id glsl_ = reserve();
  Id main_ = reserve();
  Id current_block_ = 0;
  std::set<spv::Capability> capabilities_{spv::Capability::Shader};
  std::map<std::pair<spv::Op, Words>, Id> declared_;
  Words interface_;
  Words decorations_;
  Words declarations_;
  Words code_;
};

} // namespace sennit::vulkan
