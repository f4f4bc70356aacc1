// Each element is accessed by itself, with every coordinate checked.
#include "import/shader/tensors.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"

namespace sennit::import::shader {
namespace {

using spirv::Instruction;

constexpr int64_t greatest_rank = 32;

size_t resource_of(Context& context, const Instruction& instruction) {
  return context.resource_of(*context.find(instruction.operand(0)), false);
}

ElementType stored_type(Context& context, size_t resource) {
  const ElementType element = context.buffers.bound(resource).type.element;
  return element == ElementType::boolean ? ElementType::u8 : element;
}

/// The element that lies `further` along the last axis from the instruction's coordinates.
Access locate_element(Context& context, const Instruction& instruction, int64_t further) {
  const size_t resource = resource_of(context, instruction);
  const Shape& shape = context.buffers.bound(resource).type.shape;
  const Exprs coordinates = context.scalars(instruction.operand(1));
  require(coordinates.size() == shape.size(), describe(context.program.resources[resource]),
          " is given ", coordinates.size(), " coordinates, but its shape is ", shape);
  std::vector<Step> steps(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; further = 0) {
    const Expr coordinate = coordinates[axis];
    const Expr index =
        width_of(coordinate) < 32 ? convert(as_unsigned(coordinate), ElementType::i32) : coordinate;
    steps[axis] = {index + further, shape[axis], stride};
    stride *= shape[axis];
  }
  return context.buffers.locate(resource, stored_type(context, resource), steps);
}

} // namespace

TensorInfo declared_tensor(const Program& program, const Type& tensor) {
  const Instruction& definition = program.module.definition(tensor.id);
  TensorInfo info{.element = *tensor.element};
  if (definition.operands.size() > 2) {
    info.shape.emplace();
    for (const Scalar extent : program.constants.scalars(definition.operand(2))) {
      require(extent.to_integer() > 0 && std::ssize(*info.shape) < greatest_rank,
              "the tensor type %", tensor.id, " has an impossible shape");
      info.shape->push_back({extent.to_integer()});
    }
  } else if (definition.operands.size() > 1) {
    const int64_t rank = program.constants.scalar(definition.operand(1)).to_integer();
    require(rank >= 0 && rank <= greatest_rank, "a tensor has the rank ", rank);
    info.shape.emplace(rank);
  }
  return info;
}

void check_tensor(const Program& program, const Resource& resource, const Bound& bound) {
  const TensorInfo declared = declared_tensor(program, *resource.type);
  require(signed_type(declared.element) == signed_type(bound.type.element) &&
              (!declared.shape || declared.shape->size() == bound.type.shape.size()),
          "expected ", to_string(declared), ", but got ", bound.type);
}

Value read_tensor(Context& context, const Instruction& instruction) {
  const size_t resource = resource_of(context, instruction);
  const Type& type = context.program.types[instruction.type];
  const bool has_filler = instruction.operands.size() > 2 &&
                          (instruction.operand(2) &
                           static_cast<uint32_t>(spv::TensorOperandsMask::OutOfBoundsValueARM));
  Exprs elements = context.zeros(type);
  for (int64_t i = 0; i < type.size; ++i) {
    const Access access = locate_element(context, instruction, i);
    elements[i] = convert(context.buffers.load(resource, stored_type(context, resource), access),
                          type.value_type());
    if (has_filler) {
      elements[i] = select(access.mask, elements[i], context.scalar(instruction.operand(3)));
    }
  }
  return {elements};
}

Value write_tensor(Context& context, const Instruction& instruction) {
  const size_t resource = resource_of(context, instruction);
  for (int64_t i = 0; const Expr element : context.scalars(instruction.operand(2))) {
    const Access access = locate_element(context, instruction, i++);
    context.buffers.store(resource, access, convert(element, stored_type(context, resource)));
  }
  return {};
}

Value query_tensor_size(Context& context, const Instruction& instruction) {
  const Shape& shape = context.buffers.bound(resource_of(context, instruction)).type.shape;
  const Expr axis = context.scalar(instruction.operand(1));
  Expr size = context.zeros(context.program.types[instruction.type])[0];
  for (size_t i = 0; i < shape.size(); ++i) {
    size = select(equal(axis, i), shape[i], size);
  }
  return {{size}};
}

} // namespace sennit::import::shader
