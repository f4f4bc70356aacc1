#include "backend/vulkan/emit/facts.hpp"

#include "kernel/operations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sennit::vulkan {
namespace {

using namespace kernel;

/// Enough for the widest access, and a divisor of the range of every integer type.
constexpr int64_t largest_multiple = 16;

} // namespace

Facts::Facts(const Function& function)
    : function_(function), definitions_(function.types.size()),
      multiples_(function.types.size(), 1), in_fours_(function.types.size(), true) {
  iterations_ = visit(function.body);
}

const Instruction* Facts::definition(Value value, Op op) const {
  const Instruction* instruction = definitions_[value.id];
  return instruction != nullptr && instruction->op == op ? instruction : nullptr;
}

std::optional<Scalar> Facts::constant_of(Value value) const {
  const Instruction* constant = definition(value, Op::constant);
  if (constant == nullptr) {
    return std::nullopt;
  }
  return Scalar{function_.type_of(value).element, static_cast<uint64_t>(constant->immediates[0])};
}

bool Facts::fits_32_bits(Value value) const {
  if (const Instruction* conversion = definition(value, Op::convert)) {
    return function_.type_of(conversion->operands[0]).element == ElementType::i32;
  }
  const std::optional<Scalar> known = constant_of(value);
  return known && std::in_range<int32_t>(known->to_integer());
}

bool Facts::has_narrow_counter(const Instruction& loop) const {
  const std::optional<Scalar> end = constant_of(loop.operands[1]);
  const std::optional<Scalar> step = constant_of(loop.operands[2]);
  const auto bounds = std::span(loop.operands).first(loop_bounds);
  return step && std::ranges::all_of(bounds, [&](Value bound) { return fits_32_bits(bound); }) &&
         (step->bits == 1 ||
          (end && std::in_range<int32_t>(end->to_integer() + step->to_integer())));
}

double Facts::visit(const Region& region) {
  double iterations = 0;
  for (const Instruction& instruction : region.blocks[0].body()) {
    for (const Value result : instruction.results) {
      definitions_[result.id] = &instruction;
      multiples_[result.id] = find_multiple(instruction);
    }
    synchronizes_ = synchronizes_ || describe(instruction.op).op_class == OpClass::synchronization;
    has_open_loop_ = has_open_loop_ || instruction.op == Op::repeat;
    if (instruction.op == Op::loop) {
      iterations += visit_loop(instruction);
    } else if (is_access(instruction.op)) {
      note_access(instruction);
    } else if (describe(instruction.op).op_class == OpClass::matrix) {
      note_matrices(instruction);
    } else if (instruction.op == Op::allocate) {
      const Type type = function_.type_of(instruction.results[0]);
      // Vulkan counts a boolean as a word.
      const size_t size = type.element == ElementType::boolean ? 4 : size_of(type.element);
      const int64_t bytes = type.space == AddressSpace::workgroup
                                ? round_up(instruction.immediates[0] * size, 16)
                                : 0;
      shared_memory_bytes_ += bytes;
      shared_bytes_ += size == 1 ? bytes : 0;
    } else {
      for (const Region& inner : instruction.regions) {
        iterations += visit(inner);
      }
    }
  }
  return iterations;
}

double Facts::visit_loop(const Instruction& loop) {
  const Region& body = loop.regions[0];
  multiples_[body.parameters[0].id] =
      std::min(multiple(loop.operands[0]), multiple(loop.operands[2]));
  const std::optional<Scalar> begin = constant_of(loop.operands[0]);
  const std::optional<Scalar> end = constant_of(loop.operands[1]);
  const std::optional<Scalar> step = constant_of(loop.operands[2]);
  const double rounds = begin && end && step
                            ? std::ceil((end->to_double() - begin->to_double()) / step->to_double())
                            : 1;
  // The test that ends the loop is one more.
  return rounds * (1 + visit(body)) + 1;
}

void Facts::note_access(const Instruction& access) {
  const Op op = access.op;
  const bool is_four =
      (op == Op::load || op == Op::store) && !mask_of(access) &&
      function_.type_of(op == Op::load ? access.results[0] : access.operands[2]).lanes == 4 &&
      multiple(access.operands[1]) >= 4;
  if (!is_four) {
    in_fours_[access.operands[0].id] = false;
  }
}

void Facts::note_matrices(const Instruction& instruction) {
  has_matrices_ = true;
  for (size_t i = 1; i < instruction.operands.size(); i += 2) {
    if (multiple(instruction.operands[i + 1]) < 4 || instruction.immediates.back() % 4 != 0) {
      in_fours_[instruction.operands[i].id] = false;
    }
  }
}

int64_t Facts::find_multiple(const Instruction& instruction) const {
  const auto of = [&](size_t operand) { return multiple(instruction.operands[operand]); };
  if (!is_integer(function_.type_of(instruction.results[0]).element)) {
    return 1;
  }
  switch (instruction.op) {
  case Op::constant:
    return std::gcd(instruction.immediates[0] % largest_multiple, largest_multiple);
  case Op::convert:
    return of(0);
  case Op::multiply:
    return std::min(of(0) * of(1), largest_multiple);
  case Op::add:
  case Op::subtract:
  case Op::remainder:
  case Op::minimum:
  case Op::maximum:
    return std::min(of(0), of(1));
  case Op::select:
    return std::min(of(1), of(2));
  default:
    return 1;
  }
}

} // namespace sennit::vulkan
