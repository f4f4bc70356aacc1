// A module's types, and where the scalars of a composite lie.
#pragma once

#include "spirv/constants.hpp"

namespace sennit::import::shader {

using spirv::Id;

/// SPIR-V's operations say how to read an integer, so all values are kept in signed types.
ElementType signed_type(ElementType element);
ElementType integer_of_size(size_t bytes, bool is_signed);

struct MatrixLayout {
  int64_t stride = 0;
  bool is_row_major = false;
};

struct Type {
  struct Member {
    int64_t byte_offset = 0;
    int64_t first_scalar = 0;
    MatrixLayout matrix;
  };

  spv::Op op = spv::Op::OpTypeVoid;
  Id id = 0;
  /// As declared, if all its scalars, texels or elements have the same.
  std::optional<ElementType> element;
  /// A struct's members, or the one type that it repeats, points to or samples.
  std::vector<const Type*> parts;
  std::vector<Member> members;
  /// Of members, components, columns or elements. 0 for a runtime array.
  int64_t count = 0;
  /// Of all the scalars in it.
  int64_t size = 0;
  int64_t array_stride = 0;
  /// What Sennit lacks for it, or empty.
  std::string unsupported;

  bool is_struct() const { return op == spv::Op::OpTypeStruct; }
  /// A buffer device address is a scalar, of 64 bits.
  bool is_address() const { return op == spv::Op::OpTypePointer && parts.empty(); }
  bool is_scalar() const { return parts.empty() && size == 1; }
  const Type& part(int64_t index = 0) const { return *parts.at(is_struct() ? index : 0); }
  /// What values of its scalars are computed in.
  ElementType value_type() const { return signed_type(element.value()); }
};

/// Such as "f32x4[]" or "{f32, i32[2]}".
std::string describe(const Type& type);

class Types {
public:
  Types(const spirv::Module& module, const spirv::Constants& constants);

  const Type& operator[](Id type) const;

private:
  /// Its entries stay where they are.
  std::unordered_map<Id, Type> types_;
};

/// A part of a variable. Offsets and strides count bytes in a block that has a layout, and scalars
/// in any other.
struct Place {
  const Type* type = nullptr;
  bool has_layout = false;
  int64_t offset = 0;
  MatrixLayout matrix;

  /// Between the parts of anything but a struct.
  int64_t stride() const;
  Place part(int64_t index) const;
  /// In the order of a value's scalars. Throws if they are too many for one value.
  std::vector<Place> scalars() const;
};

inline constexpr int64_t most_scalars_in_value = 1 << 16;
/// Throws an unsupported error for a type with more.
void require_fits_value(const Type& type);

} // namespace sennit::import::shader
