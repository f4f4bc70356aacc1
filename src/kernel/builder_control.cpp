// The builder's control flow: regions, blocks and the edges between them.
#include "base/error.hpp"
#include "base/lists.hpp"
#include "kernel/builder_state.hpp"
#include "kernel/text.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

/// `values` in the types of `models`, with scalars splat where those are vectors.
Exprs conform(Builder& builder, Exprs values, const Exprs& models) {
  ensure(values.size() == models.size(), "expected a region to yield ", models.size(),
         " values, got ", values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = builder.as(models[i].type(), values[i]);
  }
  return values;
}

} // namespace

std::vector<Instruction>& Builder::State::instructions() {
  ensure(!regions.empty(), "the function ", name, " is finished already");
  return regions.back().region.blocks.back().instructions;
}

void Builder::State::append_block() {
  const auto scope = static_cast<Scope>(in_reach.size());
  in_reach.push_back(true);
  open_scopes.push_back(scope);
  regions.back().scopes.push_back(scope);
  regions.back().region.blocks.emplace_back();
}

void Builder::State::close_scopes(Scope first) {
  while (!open_scopes.empty() && open_scopes.back() >= first) {
    in_reach[open_scopes.back()] = false;
    open_scopes.pop_back();
  }
}

void Builder::State::open_region() {
  regions.emplace_back();
  append_block();
}

Region Builder::State::close_region(const Exprs& yielded) {
  instructions().push_back({.op = Op::yield, .operands = values_of(yielded)});
  close_scopes(regions.back().scopes.front());
  Region region = std::move(regions.back().region);
  regions.pop_back();
  return region;
}

Exprs Builder::State::define_like(Exprs models) {
  for (Expr& model : models) {
    model.value = define(model.type());
  }
  return models;
}

Exprs Builder::State::append_with_results(Instruction instruction, const Exprs& models) {
  Exprs results = define_like(models);
  instruction.results = values_of(results);
  instructions().push_back(std::move(instruction));
  return results;
}

Exprs Builder::loop(Operand begin, Operand end, Operand step, const Exprs& initial,
                    const std::function<Exprs(Expr, const Exprs&)>& body) {
  Exprs operands{index(begin), index(end), index(step)};
  const std::optional<Scalar> first = constant_of(operands[0]);
  const std::optional<Scalar> limit = constant_of(operands[1]);
  const std::optional<Scalar> stride = constant_of(operands[2]);
  ensure(!stride || stride->to_integer() > 0, "in ", state_->name, ": a step must be positive");
  if (first && limit && limit->to_integer() <= first->to_integer()) {
    return initial;
  }
  if (first && limit && stride && limit->bits - first->bits <= stride->bits) {
    return conform(*this, body(operands[0], initial), initial);
  }
  append(operands, initial);

  state_->open_region();
  const Expr counter{this, state_->define(index_type)};
  const Exprs carried = state_->define_like(initial);
  Region region = state_->close_region(conform(*this, body(counter, carried), initial));
  region.parameters = values_of(carried);
  region.parameters.insert(region.parameters.begin(), counter.value);

  Instruction instruction{.op = Op::loop, .operands = values_of(operands)};
  instruction.regions.push_back(std::move(region));
  return state_->append_with_results(std::move(instruction), initial);
}

Exprs Builder::repeat(const Exprs& initial, const std::function<Exprs(const Exprs&)>& body) {
  Exprs models{as(condition_type, 0)};
  append(models, initial);
  state_->open_region();
  const Exprs carried = state_->define_like(initial);
  Region region = state_->close_region(conform(*this, body(carried), models));
  region.parameters = values_of(carried);

  Instruction instruction{.op = Op::repeat, .operands = values_of(initial)};
  instruction.regions.push_back(std::move(region));
  return state_->append_with_results(std::move(instruction), initial);
}

void Builder::loop(Operand begin, Operand end, Operand step,
                   const std::function<void(Expr)>& body) {
  loop(begin, end, step, {}, [&](Expr counter, const Exprs&) {
    body(counter);
    return Exprs{};
  });
}

Exprs Builder::if_else(Expr condition, const std::function<Exprs()>& if_true,
                       const std::function<Exprs()>& if_false) {
  Instruction instruction{.op = Op::if_else, .operands = {as(condition_type, condition).value}};
  if (const std::optional<Scalar> known = constant_of(condition)) {
    return known->bits != 0 ? if_true() : if_false();
  }
  state_->open_region();
  const Exprs yielded = if_true();
  instruction.regions.push_back(state_->close_region(yielded));
  state_->open_region();
  instruction.regions.push_back(state_->close_region(conform(*this, if_false(), yielded)));
  return state_->append_with_results(std::move(instruction), yielded);
}

void Builder::if_then(Expr condition, const std::function<void()>& body) {
  const auto if_true = [&] {
    body();
    return Exprs{};
  };
  if_else(condition, if_true, [] { return Exprs{}; });
}

Expr Builder::branch(Expr condition, const std::function<Expr()>& if_true,
                     const std::function<Expr()>& if_false) {
  if (const std::optional<Scalar> known = constant_of(as(condition_type, condition))) {
    return known->bits != 0 ? if_true() : if_false();
  }
  const auto [taken, not_taken] = fork(condition);
  start_block({taken});
  const Expr true_value = if_true();
  const Edge from_true = jump();
  start_block({not_taken});
  const Expr false_value = if_false();
  const std::vector<Edge> incoming{from_true, jump()};
  start_block(incoming);
  return phi(incoming, {true_value, false_value});
}

Edge Builder::jump() {
  state_->instructions().push_back({.op = Op::jump, .blocks = {0}});
  return {static_cast<BlockId>(state_->regions.back().scopes.size() - 1), 0};
}

std::array<Edge, 2> Builder::fork(Expr condition) {
  const Value value = as(condition_type, condition).value;
  state_->instructions().push_back({.op = Op::branch, .operands = {value}, .blocks = {0, 0}});
  const auto source = static_cast<BlockId>(state_->regions.back().scopes.size() - 1);
  return {Edge{source, 0}, Edge{source, 1}};
}

std::vector<Edge> Builder::switch_on(Expr selector, const std::vector<int64_t>& cases) {
  Instruction instruction{.op = Op::switch_, .operands = {selector.value}, .blocks = {0}};
  const auto source = static_cast<BlockId>(state_->regions.back().scopes.size() - 1);
  std::vector<Edge> edges{{source, 0}};
  for (const int64_t number : cases) {
    const Scalar wrapped = Scalar::from_integer(selector.type().element, number);
    instruction.immediates.push_back(wrapped.to_integer());
    instruction.blocks.push_back(0);
    edges.push_back({source, edges.size()});
  }
  state_->instructions().push_back(std::move(instruction));
  return edges;
}

void Builder::start_block(const std::vector<Edge>& incoming) {
  ensure(!incoming.empty(), "in ", state_->name, ": no edge leads to a block");
  auto& [region, scopes] = state_->regions.back();
  const auto block = static_cast<BlockId>(scopes.size());
  const BlockId earliest = std::ranges::min(incoming, {}, &Edge::source).source;
  if (incoming.size() == 1 && earliest == block - 1 &&
      state_->instructions().back().op == Op::jump) {
    // Nothing else leads here, so the block before simply goes on.
    state_->instructions().pop_back();
    return;
  }
  for (const Edge edge : incoming) {
    Instruction& terminator = region.blocks.at(edge.source).instructions.back();
    terminator.blocks.at(edge.side) = block;
    if (std::ranges::count(terminator.blocks, block) == std::ssize(terminator.blocks)) {
      terminator = {.op = Op::jump, .blocks = {block}};
    }
  }
  state_->close_scopes(scopes[earliest] + 1);
  state_->append_block();
}

Expr Builder::phi(const std::vector<Edge>& incoming, const Exprs& values) {
  ensure(!values.empty() && values.size() == incoming.size(), "expected ", incoming.size(),
         " values for a phi, got ", values.size());
  Instruction instruction{.op = Op::phi};
  if (std::ranges::all_of(values, [&](Expr value) { return value.value == values[0].value; })) {
    return values[0];
  }
  const Type type = values[0].type();
  for (size_t i = 0; i < values.size(); ++i) {
    ensure(values[i].type() == type, "in ", state_->name, ": branches meet with ", type, " and ",
           values[i].type());
    if (std::ranges::count(instruction.blocks, incoming[i].source) == 0) {
      instruction.operands.push_back(values[i].value);
      instruction.blocks.push_back(incoming[i].source);
    }
  }
  const Expr result{this, state_->define(type)};
  instruction.results = {result.value};
  state_->instructions().push_back(std::move(instruction));
  return result;
}

} // namespace sennit::kernel
