// The kernel IR's element types, constants and operations in SPIR-V.
//
// All integer types are declared without a sign, which only operations have. Floats that SPIR-V
// lacks, such as bf16, are held as integers of their size. Where a device lacks their width,
// 64-bit integers are pairs of words, and bytes are words whose other bits are zero.
#pragma once

#include "backend/vulkan/emit/module_writer.hpp"
#include "kernel/ir.hpp"
#include "runtime/vulkan/target.hpp"

namespace sennit::vulkan {

class ScalarWriter {
public:
  ScalarWriter(ModuleWriter& writer, const Target& target)
      : writer_(writer), has_i8_(target.has_i8), has_i64_(target.has_i64) {}

  /// Whether it is a byte that is held in a word.
  bool is_widened(ElementType element) const {
    return !has_i8_ && size_of(element) == 1 && element != ElementType::boolean;
  }
  /// Whether a scalar of this type is a vector of two words, of which there are no vectors.
  bool is_paired(ElementType element) const {
    return !has_i64_ && is_integer(element) && size_of(element) == 8;
  }

  Id type(ElementType element, size_t lanes = 1);
  Id constant(Scalar scalar);
  /// A 32-bit constant.
  Id word(int64_t number) { return constant(Scalar::from_integer(ElementType::u32, number)); }

  // These take only what `legalize` leaves.
  /// From `add` to `select`. `element` is that of the last operand.
  Id apply(kernel::Op op, ElementType element, const Ids& operands, size_t lanes = 1);
  Id convert(Id value, ElementType source, ElementType target);
  Id reduce_subgroup(kernel::Op op, ElementType element, Id value);
  /// The bits of `count` invocations of the subgroup from `first` on, which lie in one word.
  Id ballot(Id condition, Id first, int64_t count);
  /// For a 32-bit integer.
  Id shuffle_subgroup(Id value, Id source);
  /// The upper half of the product of two i32.
  Id multiply_high(Id a, Id b);
  /// `sum` plus the products of the four bytes of two words.
  Id dot(Id sum, Id a, Id b, bool is_a_signed);

  /// A vector of up to four lanes, or the only one.
  Id join(const Ids& lanes, ElementType element);
  Ids split(Id vector, ElementType element, size_t lanes);
  /// The same bytes as lanes of another type.
  Ids reinterpret(const Ids& lanes, ElementType source, ElementType target);

private:
  // For bytes that are held in words.
  /// The i32 of the same value.
  Id extend(Id byte, ElementType element);
  Id low_byte(Id value);
  Ids pack_bytes(const Ids& bytes, ElementType target);
  Ids unpack_bytes(const Ids& lanes, ElementType source);

  Id cast(Id value, Id source_type, Id target_type);

  ModuleWriter& writer_;
  bool has_i8_;
  bool has_i64_;
  /// The vector that lanes were split from, and the wider value and its type that they were
  /// reinterpreted from. Either dominates whatever the lanes do.
  std::map<Ids, Id> vectors_;
  std::map<Ids, std::pair<Id, Id>> wholes_;
};

} // namespace sennit::vulkan
