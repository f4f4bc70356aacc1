// Loops. One that lanes leave at different times goes round while any of them is live, and keeps
// each lane's results from its last round. A uniform search puts its iterations in the lanes.
#include "base/lists.hpp"
#include "kernel/checked_load.hpp"
#include "kernel/operations.hpp"
#include "vectorize/trip_count.hpp"
#include "vectorize/vectorizer.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

namespace {

/// Unrolling makes indices constant, and lets the stores of several rounds merge.
constexpr int most_unrolled_trips = 17;
constexpr int most_unrolled_weight = 40 * weight_to_skip;

Exprs slice(const Exprs& exprs, size_t first, size_t count) {
  const std::span part = std::span(exprs).subspan(first, count);
  return {part.begin(), part.end()};
}

struct Rounds {
  Exprs initial;
  /// Where there is one, the value is carried as a scalar distance from its start, which keeps the
  /// pattern of its lanes in sight.
  Exprs steps;
  /// For lanes that are off from the start.
  Exprs results;
  bool diverges = false;
};

/// `round` returns whether to go on, the next values, and the results. A lane that has left goes on
/// computing, under a mask that is off, so no blend lies on the path from one round to the next.
Exprs go_round(const Rounds& rounds, LaneMask mask,
               const std::function<Exprs(const Exprs& carried, LaneMask live)>& round) {
  Builder& builder = *mask.lanes.builder;
  const size_t count = rounds.initial.size();
  Exprs start = rounds.initial;
  for (size_t i = 0; i < count; ++i) {
    start[i] = rounds.steps[i] ? builder.as(rounds.steps[i].type(), 0) : start[i];
  }
  append(start, rounds.results);
  if (rounds.diverges) {
    start.push_back(mask.lanes);
  }
  const Exprs end = builder.repeat(start, [&](const Exprs& state) {
    Exprs carried = slice(state, 0, count);
    for (size_t i = 0; i < count; ++i) {
      carried[i] = rounds.steps[i] ? rounds.initial[i] + state[i] : state[i];
    }
    const LaneMask live = rounds.diverges ? LaneMask{state.back(), true} : mask;
    Exprs next = round(carried, live);
    for (size_t i = 0; i < count; ++i) {
      next[1 + i] = rounds.steps[i] ? state[i] + rounds.steps[i] : next[1 + i];
    }
    if (rounds.diverges) {
      for (size_t i = count; i < count + rounds.results.size(); ++i) {
        next[1 + i] = select(live.lanes, next[1 + i], state[i]);
      }
      next.push_back(live.lanes & next[0]);
      next[0] = any(next.back());
    }
    return next;
  });
  return slice(end, count, rounds.results.size());
}

} // namespace

Exprs Vectorizer::emit_loop(const Instruction& loop, const Exprs& operands, LaneMask mask) {
  const Region& body = loop.regions[0];
  const Expr begin = operands[0];
  const Expr end = operands[1];
  const Expr step = operands[2];
  const size_t count = loop.results.size();
  const Exprs initial = slice(operands, loop_bounds, count);
  if (!uniformity_.diverges(loop)) {
    // Where no lane goes, the bounds may be anything, such as a step of zero.
    return if_any(mask, loop.results, [&](LaneMask some) {
      return builder_.loop(begin, end, step, widened(initial, loop.results),
                           [&](Expr counter, Exprs arguments) {
                             arguments.insert(arguments.begin(), counter);
                             return flatten(body, arguments, some);
                           });
    });
  }
  Rounds rounds{{begin}, Exprs(1 + count), widened(initial, loop.results), true};
  append(rounds.initial, initial);
  rounds.initial = widened(rounds.initial, body.parameters);
  rounds.steps[0] = is_vector(step) ? Expr{} : step;
  const auto round = [&](const Exprs& carried, LaneMask live) {
    const Exprs values = flatten(body, carried, live);
    // Unlike the next counter, this difference cannot overflow.
    const Expr left = convert(end - carried[0], ElementType::u64);
    Exprs next{convert(step, ElementType::u64) < left, carried[0] + step};
    append(next, values);
    append(next, values);
    return next;
  };
  const LaneMask entering = mask.where(splat(begin < end, lanes_));
  return builder_.if_else(
      entering.any(), [&] { return go_round(rounds, {splat(entering.lanes, lanes_)}, round); },
      [&] { return rounds.results; });
}

Exprs Vectorizer::emit_repeat(const Instruction& repeat, Exprs initial, LaneMask mask) {
  const Region& body = repeat.regions[0];
  const size_t count = initial.size();
  const int most_trips =
      std::min(most_unrolled_trips, most_unrolled_weight / (weight_of(body) + 1));
  if (const auto trips =
          count_trips(repeat, predication_, bindings_, lanes_ > 1 ? most_trips : 0)) {
    for (int trip = 1; trip <= *trips; ++trip) {
      initial = slice(flatten_round(body, initial, mask), trip < *trips ? 1 : 1 + count, count);
    }
    return initial;
  }
  return if_any(mask, repeat.results, [&](LaneMask some) {
    Rounds rounds{widened(initial, body.parameters), find_steps(repeat), zeros_like(repeat.results),
                  uniformity_.diverges(repeat)};
    if (is_search(repeat, rounds.steps)) {
      return emit_search(repeat, initial, rounds.steps);
    }
    for (size_t i = 0; i < count; ++i) {
      rounds.steps[i] = is_vector(rounds.initial[i]) ? rounds.steps[i] : Expr{};
    }
    some.lanes = rounds.diverges ? splat(some.lanes, lanes_) : some.lanes;
    return go_round(rounds, some, [&](const Exprs& carried, LaneMask live) {
      return flatten(body, carried, live);
    });
  });
}

Exprs Vectorizer::find_steps(const Instruction& repeat) const {
  const Region& body = repeat.regions[0];
  const RegionPlan& plan = predication_[body];
  Exprs steps(body.parameters.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const Value carried = body.parameters[i];
    const Definition* next = plan.masks.definition_of(plan.yielded[1 + i]);
    if (next == nullptr || !(next->is(Op::add) || next->is(Op::subtract)) ||
        !is_integer(function_.type_of(carried).element)) {
      continue;
    }
    const std::vector<Value>& operands = next->instruction->operands;
    const size_t own = next->is(Op::add) && operands[1] == carried ? 1 : 0;
    const Value step = operands[1 - own];
    if (operands[own] == carried && predication_.definitions()[step].region != &body &&
        !uniformity_.varies(step)) {
      steps[i] = next->is(Op::add) ? bindings_[step] : -bindings_[step];
    }
  }
  return steps;
}

/// Iterations can run side by side if nothing but counters links them, and beyond the one that
/// leaves if they only read, and check their own bounds.
bool Vectorizer::is_search(const Instruction& repeat, const Exprs& steps) const {
  const Region& body = repeat.regions[0];
  if (lanes_ == 1 || uniformity_.diverges(repeat) || uniformity_.any_varies(repeat.results)) {
    return false;
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    const Value carried = body.parameters[i];
    const Node next = predication_.terms()[predication_[body].yielded[1 + i]];
    const bool stays = next.kind == TermKind::value && !predication_[body].yielded[1 + i].negated &&
                       (next.value() == carried || next.value() == repeat.operands[i]);
    const bool is_free = steps[i] || stays || predication_.definitions()[carried].users == 0;
    if (!is_free || uniformity_.varies(carried)) {
      return false;
    }
  }
  bool reads = false;
  for (const Block& block : body.blocks) {
    for (const Instruction& instruction : block.instructions) {
      const bool is_pure = instruction.regions.empty() && !has_effect(instruction) &&
                           describe(instruction.op).op_class != OpClass::collective;
      if (!is_pure || is_access(instruction.op) != is_checked_load(instruction) ||
          uniformity_.any_varies(instruction.operands)) {
        return false;
      }
      reads = reads || is_checked_load(instruction);
    }
  }
  return reads;
}

/// It leaves when any lane does, with the results of the first such lane.
Exprs Vectorizer::emit_search(const Instruction& repeat, const Exprs& initial, const Exprs& steps) {
  const Region& body = repeat.regions[0];
  const size_t count = initial.size();
  Rounds rounds{initial, Exprs(count), zeros_like(repeat.results)};
  std::vector<Value> counters;
  for (size_t i = 0; i < count; ++i) {
    if (steps[i]) {
      counters.push_back(body.parameters[i]);
      rounds.initial[i] =
          initial[i] + builder_.lane_index(steps[i].type().with_lanes(lanes_)) * steps[i];
      rounds.steps[i] = steps[i] * lanes_;
    }
  }
  rounds.results.push_back(flag(builder_, false));
  for (Expr& result : rounds.results) {
    result = splat(result, lanes_);
  }
  const Uniformity as_one_invocation = uniformity_;
  uniformity_.spread(counters, body);
  Exprs results =
      go_round(rounds, LaneMask::all(builder_), [&](const Exprs& carried, LaneMask all) {
        Exprs next = flatten(body, carried, all);
        std::ranges::copy(carried, next.begin() + 1);
        next.push_back(~next[0]);
        next[0] = ~any(next.back());
        return next;
      });
  uniformity_ = as_one_invocation;
  const Expr first = first_true(results.back());
  results.pop_back();
  for (Expr& result : results) {
    result = pick(result, first);
  }
  return results;
}

} // namespace sennit::vectorize
