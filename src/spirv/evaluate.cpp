// A few constants that each repeat the one before can ask for any amount of work, so it is counted.
#include "spirv/evaluate.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/lists.hpp"
#include "spirv/constants.hpp"

#include <algorithm>
#include <array>

namespace sennit::spirv {
namespace {

using Scalars = std::vector<Scalar>;
using spv::Op;

ElementType element_of(const Module& module, Id type) {
  const std::optional<ElementType> element = find_element_type(module.definition(type));
  if (!element) {
    fail_unsupported("constants of the type %", module.name(type, text(type)),
                     " are not supported");
  }
  return *element;
}

int width_of(Scalar value) {
  return static_cast<int>(8 * size_of(value.type));
}

int64_t sign_extended(Scalar value) {
  const int spare = 64 - width_of(value);
  return static_cast<int64_t>(value.bits << spare) >> spare;
}

/// Division by zero gives zero, as it does in kernels.
uint64_t divide(Op op, Scalar a, Scalar b) {
  if (b.bits == 0) {
    return 0;
  }
  if (op == Op::OpUDiv || op == Op::OpUMod) {
    return op == Op::OpUDiv ? a.bits / b.bits : a.bits % b.bits;
  }
  const int64_t x = sign_extended(a);
  const int64_t y = sign_extended(b);
  if (op == Op::OpSDiv) {
    return y == -1 ? 0 - a.bits : x / y;
  }
  const int64_t remainder = y == -1 ? 0 : x % y;
  const bool signs_differ = remainder != 0 && (remainder < 0) != (y < 0);
  return op == Op::OpSMod && signs_differ ? remainder + y : remainder;
}

/// An operation on integers or booleans. One with a single operand gets it twice.
uint64_t compute(Op op, Scalar a, Scalar b) {
  const int64_t x = sign_extended(a);
  const int64_t y = sign_extended(b);
  const uint64_t count = b.bits % width_of(a);
  // clang-format off
  switch (op) {
  case Op::OpSConvert: return x;
  case Op::OpUConvert: return a.bits;
  case Op::OpSNegate: return 0 - a.bits;
  case Op::OpNot: return ~a.bits;
  case Op::OpLogicalNot: return a.bits ^ 1;
  case Op::OpIAdd: return a.bits + b.bits;
  case Op::OpISub: return a.bits - b.bits;
  case Op::OpIMul: return a.bits * b.bits;
  case Op::OpUDiv: case Op::OpSDiv: case Op::OpUMod: case Op::OpSRem: case Op::OpSMod:
    return divide(op, a, b);
  case Op::OpShiftLeftLogical: return a.bits << count;
  case Op::OpShiftRightLogical: return a.bits >> count;
  case Op::OpShiftRightArithmetic: return x >> count;
  case Op::OpBitwiseOr: case Op::OpLogicalOr: return a.bits | b.bits;
  case Op::OpBitwiseAnd: case Op::OpLogicalAnd: return a.bits & b.bits;
  case Op::OpBitwiseXor: return a.bits ^ b.bits;
  case Op::OpIEqual: case Op::OpLogicalEqual: return a.bits == b.bits;
  case Op::OpINotEqual: case Op::OpLogicalNotEqual: return a.bits != b.bits;
  case Op::OpULessThan: return a.bits < b.bits;
  case Op::OpULessThanEqual: return a.bits <= b.bits;
  case Op::OpUGreaterThan: return a.bits > b.bits;
  case Op::OpUGreaterThanEqual: return a.bits >= b.bits;
  case Op::OpSLessThan: return x < y;
  case Op::OpSLessThanEqual: return x <= y;
  case Op::OpSGreaterThan: return x > y;
  case Op::OpSGreaterThanEqual: return x >= y;
  default: fail_unsupported(name_of(op), " is not supported on specialization constants");
  }
  // clang-format on
}

/// The same but for the signs of integers.
bool have_one_type(const Scalar& a, const Scalar& b) {
  return a.type == b.type ||
         (is_integer(a.type) && is_integer(b.type) && width_of(a) == width_of(b));
}

/// Takes composites apart and puts them together.
class Evaluator {
public:
  Evaluator(const Module& module, const KnownConstants& specialized, int64_t& spent)
      : module_(module), specialized_(specialized), spent_(spent) {}

  Scalars scalars(Id constant) {
    limits::nested_types.check(depth_++);
    Scalars values = read(constant);
    --depth_;
    spend(1 + std::ssize(values));
    return values;
  }

  /// For an `OpSpecConstantOp`.
  Scalars operate(const Instruction& constant) {
    const Op op{constant.operand(0)};
    const std::span<const uint32_t> operands = constant.operands.subspan(1);
    const Scalars declared = zeros(constant.type);
    Scalars result = declared;
    if (op == Op::OpVectorShuffle) {
      const Scalars both = compose(std::array{constant.operand(1), constant.operand(2)});
      for (size_t i = 0; i < result.size(); ++i) {
        const uint32_t component = constant.operand(3 + i);
        result[i] = component < both.size() ? both[component] : result[i];
      }
    } else if (op == Op::OpCompositeExtract) {
      Scalars whole = scalars(constant.operand(1));
      const auto part = locate(whole, constant.operand(1), operands.subspan(1), result.size());
      result.assign(part.begin(), part.end());
    } else if (op == Op::OpCompositeInsert) {
      const Scalars part = scalars(constant.operand(1));
      result = scalars(constant.operand(2));
      std::ranges::copy(
          part, locate(result, constant.operand(2), operands.subspan(2), part.size()).begin());
    } else {
      for (size_t i = 0; i < result.size(); ++i) {
        result[i] = operate_on_component(op, result[i].type, operands, i);
      }
    }
    require(std::ranges::equal(result, declared, have_one_type), "the operands of the constant %",
            constant.result, " do not give its type");
    for (size_t i = 0; i < result.size(); ++i) {
      result[i].type = declared[i].type;
    }
    return result;
  }

private:
  static bool is_homogeneous(const Instruction& type) {
    return type.op == Op::OpTypeVector || type.op == Op::OpTypeMatrix || type.op == Op::OpTypeArray;
  }

  void spend(int64_t numbers) {
    spent_ = checked_add(spent_, numbers);
    limits::constant_numbers.check(spent_);
  }

  Scalars read(Id constant) {
    if (const auto found = specialized_.find(constant); found != specialized_.end()) {
      return found->second;
    }
    const Instruction& definition = module_.definition(constant);
    switch (definition.op) {
    case Op::OpConstant:
    case Op::OpConstantTrue:
    case Op::OpConstantFalse:
      return {read_literal(module_, definition)};
    case Op::OpConstantNull:
    case Op::OpUndef:
      return zeros(definition.type);
    case Op::OpConstantComposite:
    case Op::OpSpecConstantComposite:
      return compose(definition.operands);
    case Op::OpConstantCompositeReplicateEXT:
    case Op::OpSpecConstantCompositeReplicateEXT:
      return replicate(definition.type, scalars(definition.operand(0)));
    default:
      fail_unsupported("%", constant, " is an ", name_of(definition.op), ", expected a constant");
    }
  }

  Scalars zeros(Id type) {
    spend(1);
    const Instruction& definition = module_.definition(type);
    if (definition.op == Op::OpTypeStruct) {
      return concatenate(definition.operands, &Evaluator::zeros);
    }
    return is_homogeneous(definition) ? replicate(type, zeros(definition.operand(0)))
                                      : Scalars{{element_of(module_, type), 0}};
  }

  Scalars replicate(Id type, const Scalars& part) {
    const int64_t count = count_parts(module_.definition(type));
    spend(checked_multiply(count, std::max<int64_t>(std::ssize(part), 1)));
    Scalars whole;
    for (int64_t i = 0; i < count; ++i) {
      append(whole, part);
    }
    return whole;
  }

  Scalars compose(std::span<const Id> parts) { return concatenate(parts, &Evaluator::scalars); }

  Scalars concatenate(std::span<const Id> ids, Scalars (Evaluator::*read_part)(Id)) {
    Scalars whole;
    for (const Id id : ids) {
      const Scalars part = (this->*read_part)(id);
      append(whole, part);
    }
    return whole;
  }

  int64_t count_parts(const Instruction& type) {
    if (type.op == Op::OpTypeStruct) {
      return std::ssize(type.operands);
    }
    require(is_homogeneous(type), "the type %", type.result, " is no vector, matrix or array");
    if (type.op != Op::OpTypeArray) {
      return type.operand(1);
    }
    const Scalars length = scalars(type.operand(1));
    require(length.size() == 1 && length[0].to_integer() > 0, "the array type %", type.result,
            " has no positive length");
    return length[0].to_integer();
  }

  /// The `size` scalars that `indices` pick from `whole`, which is the value of `composite`.
  std::span<Scalar> locate(Scalars& whole, Id composite, std::span<const uint32_t> indices,
                           size_t size) {
    Id type = module_.definition(composite).type;
    size_t first = 0;
    for (const uint32_t index : indices) {
      const Instruction& definition = module_.definition(type);
      const bool is_struct = definition.op == Op::OpTypeStruct;
      require(index < count_parts(definition), "an index into the constant %", composite,
              " is out of bounds");
      type = definition.operand(is_struct ? index : 0);
      if (is_struct) {
        first += concatenate(definition.operands.first(index), &Evaluator::zeros).size();
      } else {
        first += index * zeros(type).size();
      }
    }
    require(first + size <= whole.size(), "the constant %", composite, " has no such part");
    return std::span(whole).subspan(first, size);
  }

  Scalar operate_on_component(Op op, ElementType type, std::span<const Id> operands,
                              size_t component) {
    Scalars values;
    for (const Id operand : operands) {
      const Scalars all = scalars(operand);
      require(!all.empty(), "the constant %", operand, " is empty");
      values.push_back(all[component % all.size()]);
    }
    require(values.size() >= (op == Op::OpSelect ? 3U : 1U), name_of(op), " lacks operands");
    switch (op) {
    case Op::OpSelect:
      return values[values[0].bits != 0 ? 1 : 2];
    case Op::OpFConvert:
      return values[0].converted(type);
    case Op::OpQuantizeToF16:
      return values[0].converted(ElementType::f16).converted(type);
    default:
      return Scalar::from_integer(type,
                                  static_cast<int64_t>(compute(op, values.front(), values.back())));
    }
  }

  const Module& module_;
  const KnownConstants& specialized_;
  int64_t& spent_;
  int64_t depth_ = 0;
};

} // namespace

Scalar read_literal(const Module& module, const Instruction& constant) {
  const ElementType element = element_of(module, constant.type);
  if (element == ElementType::boolean) {
    const bool is_true = constant.op == Op::OpConstantTrue || constant.op == Op::OpSpecConstantTrue;
    return {element, is_true ? 1U : 0U};
  }
  const size_t bits = 8 * size_of(element);
  const uint64_t high = bits > 32 ? constant.operand(1) : 0;
  return {element, ((high << 32) | constant.operand(0)) & (~uint64_t{0} >> (64 - bits))};
}

Scalars evaluate_constant(const Module& module, const KnownConstants& known, Id constant) {
  int64_t spent = 0;
  return Evaluator(module, known, spent).scalars(constant);
}

Scalars evaluate_operation(const Module& module, const KnownConstants& known,
                           const Instruction& constant, int64_t& spent) {
  return Evaluator(module, known, spent).operate(constant);
}

} // namespace sennit::spirv
