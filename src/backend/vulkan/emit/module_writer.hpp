// Writes a SPIR-V 1.6 module that holds one compute shader. Declarations and code may be added in
// any order, and whatever the shader's effects do not depend on is left out, capabilities too.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp11>

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <type_traits>
#include <vector>

namespace sennit::vulkan {

using Word = std::uint32_t;

struct Id {
  Word number = 0;

  explicit operator bool() const { return number != 0; }
  auto operator<=>(const Id&) const = default;
};

using Ids = std::vector<Id>;

/// An operand of an instruction: an id, or a number or enumerator.
struct Field {
  Word word;
  bool is_id = false;

  Field(Id id) : word(id.number), is_id(true) {}
  template <typename Literal>
    requires std::is_integral_v<Literal> || std::is_enum_v<Literal>
  Field(Literal literal) : word(static_cast<Word>(literal)) {}
  auto operator<=>(const Field&) const = default;
};

using Fields = std::vector<Field>;

/// `front`, followed by `ids`.
Fields fields(const Ids& ids, Fields front = {});

struct Module {
  std::vector<Word> words;
  std::set<spv::Capability> capabilities;
};

class ModuleWriter {
public:
  /// Starts the first block of the entry point.
  ModuleWriter();

  /// An id that can be used before it is defined.
  Id reserve() { return {next_id_++}; }

  // These apply only if `cause` or `target` stays in the module.
  void require(Id cause, spv::Capability capability) { needs_.emplace(cause, capability); }
  void decorate(Id target, spv::Decoration decoration, const Fields& literals = {});
  void set_member_offset(Id structure, Word member, Word offset);

  /// Sets a mode for floats of one width, which has a capability of its own.
  void set_float_mode(spv::ExecutionMode mode, spv::Capability capability, Word width);

  /// Equal types get one id, as do equal constants.
  Id type(spv::Op op, const Fields& operands = {});
  Id constant(spv::Op op, Id result_type, const Fields& literals = {});
  /// A type that equals no other, to be decorated.
  Id distinct_type(spv::Op op, const Fields& operands);
  Id pointer_type(spv::StorageClass storage, Id pointee);
  /// A global variable, which becomes part of the entry point's interface.
  Id variable(spv::StorageClass storage, Id pointee);

  /// Appends an instruction that has no result.
  void execute(spv::Op op, const Fields& operands = {});
  Id compute(spv::Op op, Id result_type, const Fields& operands);
  /// Like `compute`, for a result that was reserved.
  void define(Id result, spv::Op op, Id result_type, const Fields& operands);
  Id call(GLSLstd450 function, Id result_type, const Ids& operands);
  /// Keeps an instruction that has an effect besides its result.
  Id keep(Id result) { return kept_.emplace_back(result); }
  void start_block(Id label);
  Id current_block() const { return current_block_; }

  /// The module, whose entry point is named "main" and returns from the current block.
  Module finish(Word group_size);

private:
  struct Instruction {
    spv::Op op;
    Fields operands;
    /// What it defines or decorates, and goes away with. None if it has an effect.
    Id subject;
  };
  using Section = std::vector<Instruction>;

  std::vector<bool> find_live() const;

  Word next_id_ = 1;
  Id glsl_ = reserve();
  Id main_ = reserve();
  Id current_block_;
  std::set<std::pair<Id, spv::Capability>> needs_;
  std::set<std::pair<spv::ExecutionMode, Word>> float_modes_;
  std::map<std::pair<spv::Op, Fields>, Id> declared_;
  Ids interface_;
  Ids kept_{main_};
  Section decorations_;
  Section declarations_;
  Section code_;
};

} // namespace sennit::vulkan
