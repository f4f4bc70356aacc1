// Reads the types once, and walks them to find offsets.
#include "import/shader/types.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <bit>

namespace sennit::import::shader {
namespace {

using spv::Decoration;
using spv::Op;

constexpr int64_t most_components = 16;

void add_part(Type& type, const Type& part) {
  type.element = type.parts.empty() || type.element == part.element ? part.element : std::nullopt;
  type.parts.push_back(&part);
  if (type.unsupported.empty()) {
    type.unsupported = part.unsupported;
  }
}

void read_members(const spirv::Module& module, const Types& types, Type& type) {
  for (const Id member : module.definition(type.id).operands) {
    const auto decoration = [&](Decoration kind) {
      return module.member_decoration(type.id, type.count, kind);
    };
    type.members.push_back({decoration(Decoration::Offset).value_or(0),
                            type.size,
                            {decoration(Decoration::MatrixStride).value_or(0),
                             decoration(Decoration::RowMajor).has_value()}});
    add_part(type, types[member]);
    type.size = checked_add(type.size, types[member].size);
    ++type.count;
  }
}

void append_scalars(const Place& place, std::vector<Place>& scalars) {
  if (place.type->is_scalar()) {
    scalars.push_back(place);
  }
  for (int64_t i = 0; place.type->size > 0 && i < place.type->count; ++i) {
    append_scalars(place.part(i), scalars);
  }
}

} // namespace

ElementType integer_of_size(size_t bytes, bool is_signed) {
  constexpr std::array types{ElementType::i8,  ElementType::u8,  ElementType::i16,
                             ElementType::u16, ElementType::i32, ElementType::u32,
                             ElementType::i64, ElementType::u64};
  return types.at(2 * std::countr_zero(bytes) + (is_signed ? 0 : 1));
}

ElementType signed_type(ElementType element) {
  return is_integer(element) ? integer_of_size(size_of(element), true) : element;
}

std::string describe(const Type& type) {
  std::vector<std::string> parts;
  for (const Type* part : type.parts) {
    parts.push_back(describe(*part));
  }
  switch (type.op) {
  case Op::OpTypeVector:
  case Op::OpTypeMatrix:
    return text(parts[0], 'x', type.count);
  case Op::OpTypeArray:
    return text(parts[0], '[', type.count, ']');
  case Op::OpTypeRuntimeArray:
    return parts[0] + "[]";
  case Op::OpTypeStruct:
    return parts.size() == 1 ? parts[0] : text('{', join(parts), '}');
  default:
    return type.is_address() ? "address"
           : type.element    ? text(*type.element)
                             : spirv::name_of(type.op);
  }
}

void require_fits_value(const Type& type) {
  if (type.size > most_scalars_in_value) {
    fail_unsupported("a value of ", type.size, " numbers is copied as a whole: at most ",
                     most_scalars_in_value, " are supported");
  }
}

Types::Types(const spirv::Module& module, const spirv::Constants& constants) {
  for (const spirv::Instruction& instruction : module.instructions()) {
    Type type{.op = instruction.op, .id = instruction.result};
    const auto repeat = [&](int64_t count) {
      add_part(type, (*this)[instruction.operand(0)]);
      type.count = count;
      type.size = checked_multiply(count, type.part().size);
      type.array_stride = module.decoration(type.id, Decoration::ArrayStride).value_or(0);
    };
    switch (instruction.op) {
    case Op::OpTypeBool:
    case Op::OpTypeInt:
    case Op::OpTypeFloat:
      type.element = spirv::find_element_type(instruction);
      type.size = 1;
      if (!type.element || (is_float(*type.element) && size_of(*type.element) == 1)) {
        type.unsupported = text(instruction.operand(0), "-bit ", spirv::name_of(type.op));
      }
      break;
    case Op::OpTypeVector:
    case Op::OpTypeMatrix:
      repeat(instruction.operand(1));
      if (type.count > most_components) {
        type.unsupported = text("vectors of more than ", most_components, " components");
      }
      break;
    case Op::OpTypeArray: {
      const int64_t length = constants.scalar(instruction.operand(1)).to_integer();
      require(length > 0, "the array type %", type.id, " has the length ", length);
      repeat(length);
      break;
    }
    case Op::OpTypeRuntimeArray:
    case Op::OpTypeImage:
    case Op::OpTypeSampledImage:
    case Op::OpTypeTensorARM:
      repeat(0);
      break;
    case Op::OpTypeStruct:
      read_members(module, *this, type);
      break;
    case Op::OpTypeForwardPointer:
      type.id = instruction.operand(0);
      [[fallthrough]];
    case Op::OpTypePointer:
      if (instruction.op == Op::OpTypeForwardPointer ||
          spv::StorageClass{instruction.operand(0)} == spv::StorageClass::PhysicalStorageBuffer) {
        type.op = Op::OpTypePointer;
        type.element = ElementType::u64;
        type.size = 1;
      } else {
        add_part(type, (*this)[instruction.operand(1)]);
      }
      break;
    case Op::OpTypeVoid:
    case Op::OpTypeSampler:
      break;
    default:
      if (type.id == 0 || instruction.type != 0 || !spirv::name_of(type.op).starts_with("OpType")) {
        continue;
      }
      type.unsupported = spirv::name_of(type.op);
    }
    types_.try_emplace(type.id, std::move(type));
  }
}

const Type& Types::operator[](Id type) const {
  const auto found = types_.find(type);
  require(found != types_.end(), "%", type, " is no type");
  return found->second;
}

int64_t Place::stride() const {
  if (!has_layout) {
    return type->part().size;
  }
  if (type->op != Op::OpTypeVector && type->op != Op::OpTypeMatrix) {
    require(type->array_stride > 0, "the array type %", type->id, " has no stride");
    return type->array_stride;
  }
  const bool crosses = matrix.stride != 0 && (type->op == Op::OpTypeVector) == matrix.is_row_major;
  return crosses ? matrix.stride : static_cast<int64_t>(size_of(*type->element));
}

Place Place::part(int64_t index) const {
  if (!type->is_struct()) {
    return {&type->part(), has_layout, offset + index * stride(), matrix};
  }
  const Type::Member& member = type->members.at(index);
  return {&type->part(index), has_layout,
          offset + (has_layout ? member.byte_offset : member.first_scalar), member.matrix};
}

std::vector<Place> Place::scalars() const {
  require_fits_value(*type);
  std::vector<Place> places;
  append_scalars(*this, places);
  return places;
}

} // namespace sennit::import::shader
