// Decodes tensor types and composite constants. Each step of the recursion drops an axis.
#include "import/tosa/spirv_values.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spv::Op;

/// The most that any level of TOSA allows.
constexpr int64_t greatest_rank = 32;

std::optional<ElementType> find_element_type(const Instruction& type) {
  switch (type.op) {
  case Op::OpTypeBool:
    return ElementType::boolean;
  case Op::OpTypeInt:
    return parse_element_type(text("i", type.operand(0)));
  case Op::OpTypeFloat: {
    const bool is_bfloat = type.operands.size() > 1 &&
                           spv::FPEncoding{type.operand(1)} == spv::FPEncoding::BFloat16KHR;
    return parse_element_type(text(is_bfloat ? "bf" : "f", type.operand(0)));
  }
  default:
    return std::nullopt;
  }
}

ElementType read_element_type(const Module& module, Id type) {
  const std::optional<ElementType> element = find_element_type(module.definition(type));
  if (!element) {
    fail_unsupported("the type %", module.name(type, text(type)),
                     " is not supported as an element: ",
                     "expected a boolean, an integer or a float of at least 16 bits");
  }
  return *element;
}

Scalar read_scalar(const Module& module, const Instruction& constant) {
  const ElementType element = read_element_type(module, constant.type);
  switch (constant.op) {
  case Op::OpConstantNull:
  case Op::OpConstantFalse:
  case Op::OpSpecConstantFalse:
    return {element, 0};
  case Op::OpConstantTrue:
  case Op::OpSpecConstantTrue:
    return {element, 1};
  case Op::OpConstant:
  case Op::OpSpecConstant: {
    const size_t bits = 8 * size_of(element);
    const uint64_t high = bits > 32 ? constant.operand(1) : 0;
    const uint64_t mask = ~uint64_t{0} >> (64 - bits);
    return {element, ((high << 32) | constant.operand(0)) & mask};
  }
  default:
    fail_unsupported("%", constant.result, " is not a plain constant");
  }
}

int64_t read_count(const Module& module, Id id) {
  return read_scalar(module, module.definition(id)).to_integer();
}

std::optional<std::vector<Dimension>> read_tensor_shape(const Module& module,
                                                        const Instruction& type) {
  if (type.operands.size() < 2) {
    return std::nullopt;
  }
  const int64_t rank = read_count(module, type.operand(1));
  require(rank >= 0 && rank <= greatest_rank, "the tensor type %", type.result, " has rank ", rank,
          ", expected at most ", greatest_rank);
  std::vector<Dimension> shape(rank);
  if (type.operands.size() > 2) {
    const graph::Constant extents = read_constant(module, type.operand(2));
    require(extents.view.shape() == Shape{rank}, "the tensor type %", type.result, " has rank ",
            rank, ", but its shape is ", extents.view.shape());
    const Tensor list = extents.dense();
    for (int64_t axis = 0; axis < rank; ++axis) {
      shape[axis].size = Scalar::load(list.element(), list.data(), axis).to_integer();
      require(shape[axis].size >= 0, "the tensor type %", type.result, " is too large");
    }
  }
  return shape;
}

/// Stores one element, whatever the shape.
graph::Constant filled(Scalar value, const Shape& shape) {
  const Tensor element(value.type, Shape(shape.size(), 1));
  value.store(element.data(), 0);
  graph::Constant constant = graph::Constant::of(element);
  constant.view = constant.view.broadcast(shape);
  return constant;
}

/// One step along the first axis of a composite of `whole`.
graph::Constant read_constituent(const Module& module, Id id, const TensorType& whole) {
  const TensorType expected{whole.element, {whole.shape.begin() + 1, whole.shape.end()}};
  const TensorInfo actual = read_type(module, module.definition(id).type);
  if (actual.element != expected.element || actual.fixed_shape() != expected.shape) {
    fail_invalid("a constant of ", whole, " has a part of ", to_string(actual), ", expected ",
                 expected);
  }
  return read_constant(module, id);
}

graph::Constant read_composite(const Module& module, const Instruction& constant,
                               const TensorType& type) {
  require(std::ssize(constant.operands) == type.shape.front(), "a constant of ", type, " has ",
          constant.operands.size(), " parts");
  const Tensor tensor(type);
  for (int64_t i = 0; i < type.shape.front(); ++i) {
    const Tensor part = read_constituent(module, constant.operand(i), type).dense();
    std::copy_n(part.data(), part.bytes(), tensor.data() + i * part.bytes());
  }
  return graph::Constant::of(tensor);
}

} // namespace

TensorInfo read_type(const Module& module, Id type) {
  const Instruction& definition = module.definition(type);
  switch (definition.op) {
  case Op::OpTypeTensorARM:
    return {.element = read_element_type(module, definition.operand(0)),
            .shape = read_tensor_shape(module, definition)};
  case Op::OpTypeArray:
    return {.element = read_element_type(module, definition.operand(0)),
            .shape = std::vector{Dimension{read_count(module, definition.operand(1))}}};
  default:
    return {.element = read_element_type(module, type), .shape = std::vector<Dimension>()};
  }
}

graph::Constant read_constant(const Module& module, Id constant) {
  const Instruction& definition = module.definition(constant);
  const TensorInfo declared = read_type(module, definition.type);
  const std::optional<Shape> shape = declared.fixed_shape();
  require(shape.has_value(), "the constant %", constant, " has no shape");
  if (shape->empty()) {
    return filled(read_scalar(module, definition), {});
  }
  const TensorType type{declared.element, *shape};
  require(type.bytes() > 0, "the constant %", constant, " has no elements");
  switch (definition.op) {
  case Op::OpConstantNull:
    return filled({type.element, 0}, type.shape);
  case Op::OpConstantCompositeReplicateEXT:
  case Op::OpSpecConstantCompositeReplicateEXT:
    return filled(read_scalar(module, module.definition(definition.operand(0))), type.shape);
  case Op::OpConstantComposite:
  case Op::OpSpecConstantComposite:
    return read_composite(module, definition, type);
  default:
    fail_unsupported("%", constant, " is not a plain constant");
  }
}

} // namespace sennit::import::tosa
