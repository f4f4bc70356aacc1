// What is known of a shader before it has any tensors.
#pragma once

#include "import/shader/memory_order.hpp"
#include "import/shader/routine.hpp"
#include "import/shader/types.hpp"

#include <array>
#include <set>

namespace sennit::import::shader {

/// What one descriptor is to the shader. Several variables may look at one buffer.
struct Resource {
  enum class Kind : std::uint8_t {
    storage_buffer,
    uniform_buffer,
    tensor,
    storage_image,
    sampled_image,
  };

  std::string name;
  DescriptorBinding binding;
  Kind kind = Kind::storage_buffer;
  /// The block, tensor or image.
  const Type* type = nullptr;
  bool is_writable = false;
  /// For a buffer without a descriptor: the push constant that holds its address.
  std::optional<uint32_t> push_member;

  bool is_buffer() const { return kind == Kind::storage_buffer || kind == Kind::uniform_buffer; }
  bool is_image() const { return kind == Kind::storage_image || kind == Kind::sampled_image; }
};

struct Program {
  Program(spirv::Words words, const spirv::Specialization& specialization);

  /// Adds `function` and all that it calls to `routines`, and notes what they need.
  void reach(Id function);
  /// Reaches the entry point, and finds its workgroup size and its resources.
  void enter(const std::string& entry_point);

  const Type& type_of(Id value) const { return types[module.definition(value).type]; }
  /// Of a pointer, as is the next.
  spv::StorageClass storage_of(Id value) const;
  const Type& pointee_of(Id value) const;
  /// The name of the set that an `OpExtInst` is from.
  std::string set_of(const spirv::Instruction& instruction) const;

  spirv::Module module;
  spirv::Constants constants;
  Types types;
  std::vector<std::string> entry_points;
  /// False if anything in the module is `precise`.
  bool may_contract = true;
  Coherence coherence = find_coherence(module);

  std::map<Id, Routine> routines;
  /// The union of the routines' own.
  std::unordered_set<Id> lasting;
  /// The variables outside of functions that the routines mention.
  std::set<Id> globals;
  std::set<std::string> unsupported;
  bool uses_addresses = false;

  std::string name;
  Id entry = 0;
  std::array<int64_t, 3> group_size{1, 1, 1};
  /// In rising order of their bindings.
  std::vector<Resource> resources;
  /// Positions in `resources`, by variable.
  std::map<Id, size_t> resource_of;
  /// The variable, if the routines use one.
  Id push_constants = 0;
};

/// Such as "binding 0.2 ('picture')".
std::string describe(const Resource& resource);

} // namespace sennit::import::shader
