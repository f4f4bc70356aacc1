// Decodes tensor types and composite constants. Each step of the recursion drops an axis.
#include "import/tosa/spirv_values.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/stored_constant.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using spirv::Id;
using spirv::Instruction;
using spv::Op;

/// The most that any level of TOSA allows.
constexpr int64_t greatest_rank = 32;

/// Stores one element, whatever the shape.
graph::Constant filled(const TensorType& type, uint64_t bits) {
  const Tensor element(type.element, Shape(type.shape.size(), 1));
  Scalar{type.element, bits}.store(element.data(), 0);
  graph::Constant constant = graph::Constant::of(element);
  constant.view = constant.view.broadcast(type.shape);
  return constant;
}

ElementType signed_form(ElementType type) {
  using enum ElementType;
  return type == u8 ? i8 : type == u16 ? i16 : type == u32 ? i32 : type == u64 ? i64 : type;
}

} // namespace

Value SpirvValues::declare(Id type) const {
  const Instruction& definition = module_.definition(type);
  TensorInfo declared;
  if (definition.op == Op::OpTypeTensorARM) {
    declared.element = read_element_type(definition.operand(0));
    declared.shape = read_tensor_shape(definition);
  } else if (definition.op == Op::OpTypeArray) {
    declared.element = read_element_type(definition.operand(0));
    declared.shape = {Dimension{integer(definition.operand(1))}};
  } else {
    declared.element = read_element_type(type);
    declared.shape.emplace();
  }
  const Narrow narrow = declared.element == ElementType::i64 ? Narrow::i48 : Narrow::none;
  return {.declared = std::move(declared), .narrow = narrow};
}

std::vector<Id> SpirvValues::members(Id type) const {
  const Instruction& definition = module_.definition(type);
  if (definition.op == Op::OpTypeStruct) {
    return {definition.operands.begin(), definition.operands.end()};
  }
  if (definition.op == Op::OpTypeRuntimeArray) {
    fail_unsupported("an array of tensors needs a length");
  }
  if (definition.op != Op::OpTypeArray) {
    return {type};
  }
  const int64_t length = integer(definition.operand(1));
  require(length > 0, "the array type %", type, " has the length ", length);
  limits::tensors_in_array.check(length);
  return std::vector<Id>(length, definition.operand(0));
}

int64_t SpirvValues::integer(Id constant) const {
  return constants_.scalar(constant).to_integer();
}

const graph::Constant& SpirvValues::constant(Id constant) {
  const auto known = tensors_.find(constant);
  return known != tensors_.end()
             ? known->second
             : tensors_.emplace(constant, read_constant(constant)).first->second;
}

graph::Constant SpirvValues::read_constant(Id constant) {
  const TensorType type = read_constant_type(constant);
  if (type.shape.empty()) {
    return filled(type, read_element(constant, type));
  }
  const Instruction& definition = module_.definition(constant);
  switch (definition.op) {
  case Op::OpConstantNull:
    return filled(type, 0);
  case Op::OpConstantCompositeReplicateEXT:
  case Op::OpSpecConstantCompositeReplicateEXT:
    return filled(type, read_element(definition.operand(0), type));
  case Op::OpConstantComposite:
  case Op::OpSpecConstantComposite:
    return read_composite(definition, type);
  default:
    fail_unsupported("%", constant, " is an ", spirv::name_of(definition.op),
                     ", expected a constant");
  }
}

ElementType SpirvValues::read_element_type(Id type) const {
  const std::optional<ElementType> element = spirv::find_element_type(module_.definition(type));
  if (!element) {
    fail_unsupported("the type %", module_.name(type, text(type)),
                     " is not supported as an element of a tensor");
  }
  return signed_form(*element);
}

std::optional<std::vector<Dimension>>
SpirvValues::read_tensor_shape(const Instruction& type) const {
  if (type.operands.size() < 2) {
    return std::nullopt;
  }
  const int64_t rank = integer(type.operand(1));
  require(rank >= 0 && rank <= greatest_rank, "the tensor type %", type.result, " has rank ", rank,
          ", expected at most ", greatest_rank);
  std::vector<Dimension> shape(rank);
  if (type.operands.size() > 2) {
    const std::vector<Scalar> extents = constants_.scalars(type.operand(2));
    require(std::ssize(extents) == rank, "the tensor type %", type.result, " has rank ", rank,
            ", but its shape has ", extents.size(), " sizes");
    for (int64_t axis = 0; axis < rank; ++axis) {
      shape[axis].size = extents[axis].to_integer();
      require(shape[axis].size > 0, "the tensor type %", type.result, " has an axis of size ",
              *shape[axis].size);
    }
  }
  return shape;
}

TensorType SpirvValues::read_constant_type(Id constant) const {
  const TensorInfo declared = declare(module_.definition(constant).type).declared;
  const std::optional<Shape> shape = declared.fixed_shape();
  require(shape.has_value(), "the constant %", constant, " has no shape");
  const TensorType type{declared.element, *shape};
  require(type.bytes() > 0, "the constant %", constant, " has no elements");
  return type;
}

uint64_t SpirvValues::read_element(Id constant, const TensorType& whole) const {
  const Scalar element = constants_.scalar(constant);
  require(signed_form(element.type) == whole.element, "a constant of ", whole,
          " has an element of ", element.type);
  return element.bits;
}

graph::Constant SpirvValues::read_composite(const Instruction& composite, const TensorType& type) {
  require(std::ssize(composite.operands) == type.shape.front(), "a constant of ", type, " has ",
          composite.operands.size(), " parts");
  limits::generated_elements.check(element_count(type.shape));
  const Tensor tensor(type);
  for (int64_t i = 0; i < type.shape.front(); ++i) {
    const Id part = composite.operand(i);
    if (type.shape.size() == 1) {
      Scalar{type.element, read_element(part, type)}.store(tensor.data(), i);
    } else {
      require_part(part, type);
      const Tensor elements = constant(part).dense();
      std::copy_n(elements.data(), elements.bytes(), tensor.data() + i * elements.bytes());
    }
  }
  return identified(tensor);
}

void SpirvValues::require_part(Id part, const TensorType& whole) const {
  const TensorType expected{whole.element, {whole.shape.begin() + 1, whole.shape.end()}};
  const TensorType actual = read_constant_type(part);
  require(actual == expected, "a constant of ", whole, " has a part of ", actual, ", expected ",
          expected);
}

} // namespace sennit::import::tosa
