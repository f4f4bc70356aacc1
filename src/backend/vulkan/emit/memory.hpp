// A shader's interface and its memory: built-in variables, push constants, buffers and arrays.
#pragma once

#include "backend/vulkan/emit/facts.hpp"
#include "backend/vulkan/emit/layout.hpp"
#include "backend/vulkan/emit/scalars.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

/// The element `variable + displacement` of a buffer. Drivers fold the latter into the instruction.
struct Address {
  kernel::Value buffer;
  /// 32 bits wide.
  Id variable;
  int64_t displacement = 0;
  /// A power of two that divides `variable`.
  int64_t multiple = 1;
};

/// Where a cooperative matrix lies in shared memory, as the instructions that move it take that.
struct MatrixPlace {
  Id pointer;
  Id stride;
};

class MemoryWriter {
public:
  MemoryWriter(ModuleWriter& writer, ScalarWriter& scalars, const kernel::Function& function,
               const Facts& facts, const ShaderLayout& layout, const Target& target);

  Id coordinate(Coordinate which);
  Id push_constant(Word word);
  void allocate(const kernel::Instruction& allocation);

  /// Consecutive elements, in accesses as wide as their alignment allows.
  Ids load(Address address, size_t lanes);
  void store(Address address, const Ids& lanes);
  Id atomic(const Address& address, kernel::Atomic kind, Id value);
  Id compare_exchange(const Address& address, Id expected, Id value);
  MatrixPlace place_of_matrix(const Address& address, int64_t pitch);
  void barrier(spv::Scope scope);
  void fence(spv::Scope scope);

private:
  /// What one access moves: `lanes` of `element`, which hold `covered` elements of the buffer.
  struct Unit {
    ElementType element;
    size_t lanes = 1;
    size_t covered = 1;
  };
  struct Buffer {
    spv::StorageClass storage = spv::StorageClass::StorageBuffer;
    ElementType element = ElementType::f32;
    /// Of a storage buffer: its layout, and its offset in bytes.
    const BufferLayout* layout = nullptr;
    Id offset;
    /// Of an array: its variable, and the lanes of each of its elements.
    Id array;
    size_t lanes = 1;
  };

  /// Of barriers and fences.
  Id semantics();
  Id built_in(spv::BuiltIn name, size_t lanes);
  /// The memory operands of a load or a store.
  Fields access_operands(const Address& address) const;
  Id storage_variable(const BufferLayout& layout, const Unit& unit);
  Unit widest_unit(const Address& address, size_t lanes) const;
  Id pointer(const Address& address, const Unit& unit);
  /// Whether single elements of the buffer can be reached only through their words.
  bool goes_by_words(const Address& address) const;
  /// The word that holds a byte, and the byte's shift in it.
  std::pair<Id, Id> locate_byte(const Address& address);
  Id load_byte(const Address& address);
  void store_byte(const Address& address, Id byte);
  Id update(spv::Op op, const Address& address, const Ids& operands);

  ModuleWriter& writer_;
  ScalarWriter& scalars_;
  const kernel::Function& function_;
  const Facts& facts_;
  const ShaderLayout& layout_;
  /// A CPU's driver moves each component of a vector by itself, so wide ones pay.
  bool prefers_64_bits_;
  bool has_byte_access_;
  Id push_constants_;
  /// By value.
  std::map<uint32_t, Buffer> buffers_;
  /// By binding and by the type of their elements.
  std::map<std::pair<Word, Id>, Id> variables_;
};

} // namespace sennit::vulkan
