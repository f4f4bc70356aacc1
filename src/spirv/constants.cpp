// Specialization constants are evaluated once, in the order of their definitions. The rest are
// read on demand, since a graph's weights are constants too.
#include "spirv/constants.hpp"

#include "base/error.hpp"
#include "spirv/evaluate.hpp"

#include <cmath>
#include <set>

namespace sennit::spirv {
namespace {

using Scalars = std::vector<Scalar>;
using spv::Op;

bool is_specializable(const Instruction& instruction) {
  return instruction.op == Op::OpSpecConstant || instruction.op == Op::OpSpecConstantTrue ||
         instruction.op == Op::OpSpecConstantFalse;
}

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
  int64_t spent = 0;
  for (const Instruction& instruction : module.instructions()) {
    if (instruction.op == Op::OpSpecConstantOp) {
      specialized_[instruction.result] =
          evaluate_operation(module, specialized_, instruction, spent);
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
  return evaluate_constant(module_, specialized_, constant);
}

} // namespace sennit::spirv
