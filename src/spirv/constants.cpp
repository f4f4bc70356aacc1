// Specialization constants are evaluated once, in the order of their definitions. The rest are
// read on demand, since a graph's weights are constants too.
#include "spirv/constants.hpp"

#include "base/error.hpp"

#include <cmath>
#include <set>

namespace sennit::spirv {
namespace {

using Scalars = std::vector<Scalar>;
using spv::Op;

/// Keeps a hostile array length from exhausting memory.
constexpr int64_t most_scalars = int64_t{1} << 22;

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

bool is_specializable(const Instruction& instruction) {
  return instruction.op == Op::OpSpecConstant || instruction.op == Op::OpSpecConstantTrue ||
         instruction.op == Op::OpSpecConstantFalse;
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

/// Takes composites apart and puts them together.
class Evaluator {
public:
  Evaluator(const Module& module, const Constants& constants)
      : module_(module), constants_(constants) {}

  Scalars zeros(Id type) const {
    const Instruction& definition = module_.definition(type);
    if (definition.op == Op::OpTypeStruct) {
      return concatenate(definition.operands, [&](Id member) { return zeros(member); });
    }
    return is_homogeneous(definition) ? replicate(type, zeros(definition.operand(0)))
                                      : Scalars{{element_of(module_, type), 0}};
  }

  Scalars replicate(Id type, const Scalars& part) const {
    const int64_t count = count_parts(module_.definition(type));
    require_small(checked_multiply(count, std::ssize(part)));
    Scalars whole;
    for (int64_t i = 0; i < count; ++i) {
      whole.insert(whole.end(), part.begin(), part.end());
    }
    return whole;
  }

  Scalars compose(std::span<const Id> parts) const {
    return concatenate(parts, [&](Id part) { return constants_.scalars(part); });
  }

  Scalars operate(const Instruction& constant) const {
    const Op op{constant.operand(0)};
    const std::span<const uint32_t> operands = constant.operands.subspan(1);
    Scalars result = zeros(constant.type);
    if (op == Op::OpVectorShuffle) {
      const Scalars both = compose(std::array{constant.operand(1), constant.operand(2)});
      for (size_t i = 0; i < result.size(); ++i) {
        const uint32_t component = constant.operand(3 + i);
        result[i] = component < both.size() ? both[component] : result[i];
      }
    } else if (op == Op::OpCompositeExtract) {
      Scalars whole = constants_.scalars(constant.operand(1));
      const auto part = locate(whole, constant.operand(1), operands.subspan(1), result.size());
      result.assign(part.begin(), part.end());
    } else if (op == Op::OpCompositeInsert) {
      const Scalars part = constants_.scalars(constant.operand(1));
      result = constants_.scalars(constant.operand(2));
      std::ranges::copy(
          part, locate(result, constant.operand(2), operands.subspan(2), part.size()).begin());
    } else {
      for (size_t i = 0; i < result.size(); ++i) {
        result[i] = operate_on_component(op, result[i].type, operands, i);
      }
    }
    return result;
  }

private:
  static bool is_homogeneous(const Instruction& type) {
    return type.op == Op::OpTypeVector || type.op == Op::OpTypeMatrix || type.op == Op::OpTypeArray;
  }

  static void require_small(int64_t count) {
    if (count > most_scalars) {
      fail_unsupported("a constant of ", count, " numbers: at most ", most_scalars,
                       " are supported");
    }
  }

  template <typename Read>
  static Scalars concatenate(std::span<const Id> ids, const Read& read) {
    Scalars whole;
    for (const Id id : ids) {
      const Scalars part = read(id);
      whole.insert(whole.end(), part.begin(), part.end());
      require_small(std::ssize(whole));
    }
    return whole;
  }

  int64_t count_parts(const Instruction& type) const {
    if (type.op == Op::OpTypeStruct) {
      return std::ssize(type.operands);
    }
    return type.op == Op::OpTypeArray ? constants_.scalar(type.operand(1)).to_integer()
                                      : type.operand(1);
  }

  /// The `size` scalars that `indices` pick from `whole`, which is the value of `composite`.
  std::span<Scalar> locate(Scalars& whole, Id composite, std::span<const uint32_t> indices,
                           size_t size) const {
    Id type = module_.definition(composite).type;
    size_t first = 0;
    for (const uint32_t index : indices) {
      const Instruction& definition = module_.definition(type);
      const bool is_struct = definition.op == Op::OpTypeStruct;
      type = definition.operand(is_struct ? index : 0);
      if (is_struct) {
        const auto zeros_of = [&](Id member) { return zeros(member); };
        first += concatenate(definition.operands.first(index), zeros_of).size();
      } else {
        first += index * zeros(type).size();
      }
    }
    require(first + size <= whole.size(), "an index into the constant %", composite,
            " is out of bounds");
    return std::span(whole).subspan(first, size);
  }

  Scalar operate_on_component(Op op, ElementType type, std::span<const Id> operands,
                              size_t component) const {
    Scalars values;
    for (const Id operand : operands) {
      const Scalars all = constants_.scalars(operand);
      require(!all.empty(), "the constant %", operand, " is empty");
      values.push_back(all[component % all.size()]);
    }
    require(values.size() >= (op == Op::OpSelect ? 3U : 1U), name_of(op), " lacks operands");
    switch (op) {
    case Op::OpSelect:
      return {type, values[values[0].bits != 0 ? 1 : 2].bits};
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
  const Constants& constants_;
};

} // namespace

std::optional<ElementType> find_element_type(const Instruction& type) {
  switch (type.op) {
  case Op::OpTypeBool:
    return ElementType::boolean;
  case Op::OpTypeInt:
    return parse_element_type(text(type.operand(1) != 0 ? "i" : "u", type.operand(0)));
  case Op::OpTypeFloat:
    if (type.operands.size() == 1) {
      return parse_element_type(text("f", type.operand(0)));
    }
    switch (spv::FPEncoding{type.operand(1)}) {
    case spv::FPEncoding::BFloat16KHR:
      return ElementType::bf16;
    case spv::FPEncoding::Float8E4M3EXT:
      return ElementType::f8e4m3;
    case spv::FPEncoding::Float8E5M2EXT:
      return ElementType::f8e5m2;
    default:
      return std::nullopt;
    }
  default:
    return std::nullopt;
  }
}

Scalar to_scalar(const Number& number, ElementType type) {
  // A long double holds every 64-bit integer exactly.
  const long double value = std::visit([](auto each) -> long double { return each; }, number);
  const std::string written = std::visit([](auto each) { return text(each); }, number);
  if (is_float(type)) {
    const Scalar rounded = Scalar::from_double(type, static_cast<double>(value));
    require(std::isfinite(rounded.to_double()) || !std::isfinite(value), written, " does not fit ",
            type);
    return rounded;
  }
  require(value == std::floor(value) && value >= lowest(type).to_integer() &&
              value <= highest(type).bits,
          written, " does not fit ", type);
  return value < 0 ? Scalar::from_integer(type, static_cast<int64_t>(value))
                   : Scalar{type, static_cast<uint64_t>(value)};
}

std::vector<ParameterInfo> list_specialization_constants(const Module& module) {
  std::map<uint32_t, ParameterInfo> by_id;
  for (const Instruction& instruction : module.instructions()) {
    const auto id = module.decoration(instruction.result, spv::Decoration::SpecId);
    if (!id || !is_specializable(instruction)) {
      continue;
    }
    const Scalar value = read_literal(module, instruction);
    ParameterInfo& info = by_id[*id];
    // glslang gives a workgroup size a nameless twin of the constant with its id.
    info = {module.name(instruction.result, info.name), *id, text(value.type),
            is_float(value.type)    ? text(value.to_double())
            : is_signed(value.type) ? text(value.to_integer())
                                    : text(value.bits)};
  }
  std::vector<ParameterInfo> list;
  for (const auto& [id, info] : by_id) {
    list.push_back(info);
  }
  return list;
}

Constants::Constants(const Module& module, const Specialization& specialization) : module_(module) {
  std::set<uint32_t> known;
  for (const Instruction& instruction : module.instructions()) {
    if (instruction.op == Op::OpSpecConstantOp) {
      specialized_[instruction.result] = Evaluator(module, *this).operate(instruction);
    } else if (is_specializable(instruction)) {
      Scalar value = read_literal(module, instruction);
      if (const auto id = module.decoration(instruction.result, spv::Decoration::SpecId)) {
        known.insert(*id);
        if (const auto given = specialization.find(*id); given != specialization.end()) {
          value = with_context(text("specialization constant ", *id),
                               [&] { return to_scalar(given->second, value.type); });
        }
      }
      specialized_[instruction.result] = {value};
    }
  }
  for (const auto& [id, number] : specialization) {
    require(known.contains(id), "specialization constant ", id, " is unknown: the module has ",
            known.empty() ? "none" : join(known));
  }
}

Scalar Constants::scalar(Id constant) const {
  const Scalars values = scalars(constant);
  require(values.size() == 1, "the constant %", constant, " is no scalar");
  return values.front();
}

Scalars Constants::scalars(Id constant) const {
  if (const auto found = specialized_.find(constant); found != specialized_.end()) {
    return found->second;
  }
  const Instruction& definition = module_.definition(constant);
  const Evaluator evaluator(module_, *this);
  switch (definition.op) {
  case Op::OpConstant:
  case Op::OpConstantTrue:
  case Op::OpConstantFalse:
    return {read_literal(module_, definition)};
  case Op::OpConstantNull:
  case Op::OpUndef:
    return evaluator.zeros(definition.type);
  case Op::OpConstantComposite:
  case Op::OpSpecConstantComposite:
    return evaluator.compose(definition.operands);
  case Op::OpConstantCompositeReplicateEXT:
  case Op::OpSpecConstantCompositeReplicateEXT:
    return evaluator.replicate(definition.type, scalars(definition.operand(0)));
  default:
    fail_unsupported("%", constant, " is an ", name_of(definition.op), ", expected a constant");
  }
}

} // namespace sennit::spirv
