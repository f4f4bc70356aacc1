// The builder's values: constants, shared computations and memory accesses.
#include "kernel/builder.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "kernel/builder_state.hpp"
#include "kernel/compact.hpp"
#include "kernel/operations.hpp"
#include "kernel/simplify.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <tuple>

namespace sennit::kernel {
namespace {

int lanes_of(Expr expr) {
  return expr ? expr.type().lanes : 1;
}

/// The first `Expr` decides. Numbers that have none beside them keep their own type.
ElementType common_element(std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.expr()) {
      return operand.expr().type().element;
    }
  }
  return operands.front().number().type;
}

/// Emits a memory access, unless its mask is known to be off.
Expr access(Builder& builder, Op op, Exprs operands, int lanes, Expr mask,
            std::vector<int64_t> immediates = {}) {
  const Type buffer = operands[0].type();
  ensure(buffer.is_buffer(), describe(op).name, " expected a buffer, got ", buffer);
  const Type type = buffer.with_lanes(lanes);
  const bool reads = describe(op).op_class != OpClass::write;
  for (Expr& data : std::span(operands).subspan(2)) {
    data = builder.as(type, data);
  }
  if (mask) {
    const std::optional<Scalar> known = builder.constant_of(mask);
    if (!known) {
      operands.push_back(builder.as(type.with_element(ElementType::boolean), mask));
    } else if (known->bits == 0) {
      return reads ? builder.as(type, 0) : Expr{};
    }
  }
  return builder.emit(op, reads ? std::optional(type) : std::nullopt, operands,
                      std::move(immediates));
}

Expr update(Builder& builder, Op op, Exprs operands, Expr mask, std::vector<int64_t> immediates) {
  int lanes = lanes_of(mask);
  for (const Expr operand : operands) {
    lanes = std::max(lanes, lanes_of(operand));
  }
  operands[1] = lanes == 1 ? convert(operands[1], index_type.element) : splat(operands[1], lanes);
  return access(builder, op, std::move(operands), lanes, mask, std::move(immediates));
}

} // namespace

size_t Builder::State::ComputationHash::operator()(const Computation& computation) const noexcept {
  constexpr uint64_t multiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = computation.constant_bits;
  hash = hash * multiplier + static_cast<uint64_t>(computation.op);
  hash = hash * multiplier + static_cast<uint64_t>(computation.type.lanes);
  for (const Value operand : computation.operands) {
    hash = hash * multiplier + operand.id;
  }
  return hash;
}

Value Builder::State::define(Type type) {
  ensure(!regions.empty(), "the function ", name, " is finished already");
  throw_if_stopped();
  limits::kernel_values.check(std::ssize(types) + 1);
  types.push_back(type);
  definitions.push_back({open_scopes.back()});
  return {static_cast<uint32_t>(types.size() - 1)};
}

std::vector<Value> values_of(std::span<const Expr> exprs) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr expr : exprs) {
    ensure(static_cast<bool>(expr), "an operand is missing");
    values.push_back(expr.value);
  }
  return values;
}

Builder::Builder(std::string name) : state_(std::make_unique<State>()) {
  state_->name = std::move(name);
  state_->open_region();
}

Builder::~Builder() = default;

Expr Builder::parameter(Type type) {
  const Value value = state_->define(type);
  state_->regions.front().region.parameters.push_back(value);
  return {this, value};
}

Function Builder::finish(const Exprs& results) {
  ensure(state_->regions.size() == 1, "cannot finish ", state_->name, " inside a loop or twice");
  Function function{state_->name, state_->types, state_->close_region(results)};

  // The order in which constants were first asked for depends on code that was dropped since.
  std::vector<Instruction>& constants = state_->constants;
  std::ranges::sort(constants, {}, [&](const Instruction& instruction) {
    const Type type = function.type_of(instruction.results[0]);
    return std::tuple(type.element, type.lanes, instruction.immediates[0]);
  });
  std::ranges::move(state_->allocations, std::back_inserter(constants));
  std::vector<Instruction>& entry = function.body.blocks.front().instructions;
  entry.insert(entry.begin(), std::move_iterator(constants.begin()),
               std::move_iterator(constants.end()));
  compact(function);
  return function;
}

Type Builder::type_of(Value value) const {
  return state_->types.at(value.id);
}

std::optional<Scalar> Builder::constant_of(Expr expr) const {
  const State::Computation* computation =
      expr ? state_->definitions.at(expr.value.id).computation : nullptr;
  if (computation == nullptr || computation->op != Op::constant) {
    return std::nullopt;
  }
  return Scalar{computation->type.element, computation->constant_bits};
}

std::optional<Op> Builder::op_of(Expr expr) const {
  const State::Computation* computation = state_->definitions.at(expr.value.id).computation;
  return computation == nullptr ? std::nullopt : std::optional(computation->op);
}

Expr Builder::operand_of(Expr expr, Op op, size_t position) {
  const State::Computation* computation = state_->definitions.at(expr.value.id).computation;
  if (computation == nullptr || computation->op != op) {
    return {};
  }
  return {this, computation->operands.at(position)};
}

Expr Builder::constant(Scalar scalar, int lanes) {
  const Type type{scalar.type, lanes};
  auto& [computation, value] =
      *state_->computed.try_emplace({Op::constant, type, {}, scalar.bits}).first;
  if (!value) {
    value = state_->define(type);
    state_->definitions.back().computation = &computation;
    state_->constants.push_back({.op = Op::constant,
                                 .results = {value},
                                 .immediates = {static_cast<int64_t>(scalar.bits)}});
  }
  return {this, value};
}

Expr Builder::as(Type type, Operand operand) {
  const Expr expr = operand.expr();
  if (!expr) {
    return constant(operand.number().converted(type.element), type.lanes);
  }
  ensure(expr.builder == this, "a value of another function is used in ", state_->name);
  const Type actual = expr.type();
  if (actual == type) {
    return expr;
  }
  ensure(actual == type.with_lanes(1) && !type.is_buffer(), "in ", state_->name, ": expected ",
         type, ", got ", actual);
  if (const std::optional<Scalar> known = constant_of(expr)) {
    return constant(*known, type.lanes);
  }
  return compute(Op::splat, type, {&expr, 1});
}

Expr Builder::lane_index(Type type) {
  return type.lanes == 1 ? as(type, 0) : compute(Op::lane_index, type, {});
}

Expr Builder::apply(Op op, const std::vector<Operand>& operands) {
  const OpDescription& description = describe(op);
  ensure(is_lane_wise(op) && operands.size() == description.least_operands, "cannot apply ",
         description.name, " to ", operands.size(), " operands");
  const size_t conditions = op == Op::select ? 1 : 0;
  Type type{common_element(std::span(operands).subspan(conditions))};
  ensure(contains(description.domain, type.element), "in ", state_->name, ": ", description.name,
         " is not defined on ", type.element);
  for (const Operand& operand : operands) {
    type.lanes = std::max(type.lanes, lanes_of(operand.expr()));
  }

  const Type flags = type.with_element(ElementType::boolean);
  std::array<Expr, 3> exprs;
  for (size_t i = 0; i < operands.size(); ++i) {
    exprs.at(i) = as(i < conditions ? flags : type, operands[i]);
  }
  const Type result = description.op_class == OpClass::comparison ? flags : type;
  return simplify(*this, op, result, {exprs.data(), operands.size()});
}

Expr Builder::compute(Op op, Type result, std::span<const Expr> operands) {
  State::Computation wanted{op, result};
  for (size_t i = 0; i < operands.size(); ++i) {
    wanted.operands.at(i) = operands[i].value;
  }
  auto& [computation, value] = *state_->computed.try_emplace(wanted).first;
  if (!value || !state_->in_reach[state_->definitions[value.id].scope]) {
    value = state_->define(result);
    state_->definitions.back().computation = &computation;
    state_->instructions().push_back({op, {value}, values_of(operands)});
  }
  return {this, value};
}

Expr Builder::emit(Op op, std::optional<Type> result, const Exprs& operands,
                   std::vector<int64_t> immediates) {
  Instruction instruction{op, {}, values_of(operands), std::move(immediates)};
  Expr expr;
  if (result) {
    expr = {this, state_->define(*result)};
    instruction.results.push_back(expr.value);
  }
  state_->instructions().push_back(std::move(instruction));
  return expr;
}

Expr Builder::load(Expr buffer, Operand index, int lanes, Expr mask) {
  return access(*this, Op::load, {buffer, as(index_type, index)}, lanes, mask);
}

void Builder::store(Expr buffer, Operand index, Expr value, Expr mask) {
  const int lanes = std::max(lanes_of(value), lanes_of(mask));
  access(*this, Op::store, {buffer, as(index_type, index), value}, lanes, mask);
}

Expr Builder::gather(Expr buffer, Expr indices, Expr mask) {
  const int lanes = std::max(lanes_of(indices), lanes_of(mask));
  if (lanes == 1) {
    return load(buffer, convert(indices, index_type.element), 1, mask);
  }
  return access(*this, Op::gather, {buffer, splat(indices, lanes)}, lanes, mask);
}

void Builder::scatter(Expr buffer, Expr indices, Expr value, Expr mask) {
  const int lanes = std::max({lanes_of(indices), lanes_of(value), lanes_of(mask)});
  if (lanes == 1) {
    store(buffer, convert(indices, index_type.element), value, mask);
  } else {
    access(*this, Op::scatter, {buffer, splat(indices, lanes), value}, lanes, mask);
  }
}

void Builder::prefetch(Expr buffer, Operand index, int cache_level) {
  emit(Op::prefetch, std::nullopt, {buffer, as(index_type, index)}, {cache_level});
}

Expr Builder::allocate(AddressSpace space, ElementType element, int64_t count) {
  const Value value = state_->define({element, 1, space});
  state_->allocations.push_back({.op = Op::allocate, .results = {value}, .immediates = {count}});
  return {this, value};
}

Expr Builder::atomic(Atomic kind, Expr buffer, Expr index, Expr value, Expr mask) {
  return update(*this, Op::atomic, {buffer, index, value}, mask, {static_cast<int64_t>(kind)});
}

Expr Builder::compare_exchange(Expr buffer, Expr index, Expr expected, Expr value, Expr mask) {
  return update(*this, Op::compare_exchange, {buffer, index, expected, value}, mask, {});
}

void Builder::barrier() {
  emit(Op::barrier, std::nullopt, {});
}

Expr Builder::subgroup_reduce(Op op, Expr value) {
  return emit(Op::subgroup_reduce, value.type(), {value}, {static_cast<int64_t>(op)});
}

} // namespace sennit::kernel
