// Blocks are translated in their routine's order. A branch leaves a path waiting at each target,
// with a copy of the state; a block that no path reaches is never emitted.
#include "import/shader/control.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/shader/instructions.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace sennit::import::shader {
namespace {

using kernel::Edge;
using spirv::Instruction;
using spv::Op;

/// A loop is unrolled if it ends within so many rounds and SPIR-V instructions.
constexpr int most_rounds = 16;
constexpr int64_t most_unrolled = 3000;

/// For `Context::spend`.
constexpr size_t steps_for_instruction = 16;
constexpr size_t steps_for_scalar = 4;

/// What the frames of one attempt count together.
struct Tally {
  int64_t instructions = 0;
  int64_t open_calls = 0;
  int64_t open_loops = 0;
};

struct Path {
  Edge edge;
  State state;
};

using Paths = std::vector<Path>;

/// The slot's expression, if the state has one of that type.
Expr find_slot(const Values& values, const Slot& slot, ElementType type) {
  const auto found = values.find(slot.first);
  if (found == values.end() || slot.second >= found->second->scalars.size()) {
    return {};
  }
  const Expr scalar = found->second->scalars[slot.second];
  return scalar.type().element == type ? scalar : Expr{};
}

/// Puts `replace(slot, scalar)` in every slot.
void replace_slots(Context& context, Values& values,
                   const std::function<Expr(const Slot&, Expr)>& replace) {
  for (auto& [id, value] : values) {
    context.spend(steps_for_scalar * value->scalars.size());
    Value copy = *value;
    for (size_t i = 0; i < copy.scalars.size(); ++i) {
      copy.scalars[i] = replace({id, i}, copy.scalars[i]);
    }
    if (!std::ranges::equal(copy.scalars, value->scalars, {}, &Expr::value, &Expr::value)) {
      value = std::make_shared<const Value>(std::move(copy));
    }
  }
}

/// What `id` is after `paths` meet, or null if it is not defined on all of them.
SharedValue merge_value(Context& context, Id id, const Paths& paths,
                        const std::vector<Edge>& edges) {
  const SharedValue& first = paths[0].state.values.at(id);
  std::vector<const Value*> values;
  std::vector<const Facts*> facts;
  for (const Path& path : paths) {
    const auto found = path.state.values.find(id);
    if (found == path.state.values.end() || found->second->variable != first->variable) {
      return nullptr;
    }
    values.push_back(found->second.get());
    facts.push_back(&path.state.facts);
  }
  if (std::ranges::count(values, first.get()) == std::ssize(values)) {
    return first;
  }
  context.spend(paths.size() * first->scalars.size());
  Value merged{.variable = first->variable};
  for (size_t i = 0; i < first->scalars.size(); ++i) {
    Exprs operands;
    for (const Value* value : values) {
      operands.push_back(value->scalars.at(i));
    }
    merged.scalars.push_back(context.builder.phi(edges, operands));
    if (merged.scalars.back().value != operands[0].value) {
      for (const Facts* each : facts) {
        context.spend(steps_for_scalar + each->size());
      }
      context.ranges.join(merged.scalars.back(), operands, facts);
    }
  }
  return std::make_shared<const Value>(std::move(merged));
}

/// Starts the block in which `paths` meet.
void merge(Context& context, const Paths& paths) {
  std::vector<Edge> edges;
  State state{.facts = paths[0].state.facts, .stripes = paths[0].state.stripes};
  for (const Path& path : paths) {
    edges.push_back(path.edge);
    state.facts = common_facts(state.facts, path.state.facts);
    std::erase_if(state.stripes,
                  [&](const Stripe& stripe) { return !path.state.stripes.contains(stripe); });
  }
  context.builder.start_block(edges);
  for (const auto& [id, value] : paths[0].state.values) {
    if (SharedValue merged = merge_value(context, id, paths, edges)) {
      state.values.emplace_hint(state.values.end(), id, std::move(merged));
    }
  }
  context.restore(std::move(state));
}

/// One call of a function.
class Frame {
public:
  Frame(Context& context, Id function, Tally& tally)
      : c_(context), routine_(context.program.routines.at(function)), end_(routine_.blocks.size()),
        tally_(tally), lessons_before_(context.lessons.count) {}

  Exprs run(const std::vector<SharedValue>& arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      c_.temporaries[routine_.parameters.at(i)] = arguments[i];
    }
    wait(0, c_.builder.jump());
    run_blocks(0, end_);
    require_structured(waiting_.size() == 1 && waiting_.contains(end_));
    resume(end_);
    Exprs result = c_.values.at(routine_.id)->scalars;
    std::erase_if(c_.values, [&](const auto& entry) {
      return entry.first == routine_.id || routine_.lasting.contains(entry.first);
    });
    return result;
  }

private:
  /// The ways out of a rolled loop, by their targets.
  using Exits = std::map<size_t, Values>;

  static void require_structured(bool holds) {
    require(holds, "the shader's control flow is not structured");
  }

  void wait(size_t position, Edge edge) { waiting_[position].push_back({edge, c_.save()}); }
  void resume(size_t position) { merge(c_, waiting_.extract(position).mapped()); }
  size_t merge_of(size_t header) const {
    return routine_.positions.at(routine_.blocks[header].loop_merge);
  }

  void run_blocks(size_t begin, size_t end) {
    for (size_t position = begin; position < end; ++position) {
      if (!waiting_.contains(position)) {
        continue;
      }
      if (routine_.blocks[position].loop_merge != 0) {
        limits::nested_loops.check(++tally_.open_loops);
        run_loop(position);
        --tally_.open_loops;
      } else {
        resume(position);
        run_block(routine_.blocks[position]);
      }
    }
  }

  void run_block(const BasicBlock& block) {
    tally_.instructions += std::ssize(block.instructions);
    limits::shader_instructions.check(tally_.instructions);
    c_.spend(steps_for_instruction * block.instructions.size());
    for (const Instruction& instruction : block.instructions.first(block.instructions.size() - 1)) {
      if (instruction.op == Op::OpFunctionCall) {
        call(instruction);
      } else if (instruction.op != Op::OpPhi) {
        execute(c_, instruction);
      }
    }
    const Instruction& last = block.instructions.back();
    if (last.op == Op::OpBranch) {
      follow(block, last.operand(0), c_.builder.jump());
    } else if (last.op == Op::OpBranchConditional) {
      branch(block, last);
    } else if (last.op == Op::OpSwitch) {
      choose(block, last);
    } else {
      leave(last.op == Op::OpReturnValue ? c_.scalars(last.operand(0)) : no_result());
    }
  }

  void call(const Instruction& instruction) {
    std::vector<SharedValue> arguments;
    for (const Id argument : instruction.operands.subspan(1)) {
      arguments.push_back(c_.find(argument));
    }
    Frame callee(c_, instruction.operand(0), tally_);
    callee.lessons_before_ = lessons_before_;
    limits::nested_calls.check(++tally_.open_calls);
    c_.define(instruction.result, {callee.run(arguments)});
    --tally_.open_calls;
  }

  Exprs no_result() { return c_.zeros(c_.program.types[routine_.result_type]); }

  void leave(Exprs result) {
    c_.values[routine_.id] = std::make_shared<const Value>(std::move(result));
    wait(end_, c_.builder.jump());
  }

  /// The target's phis get their values on the way.
  void follow(const BasicBlock& source, Id label, Edge edge) {
    const size_t target = routine_.positions.at(label);
    State state = c_.save();
    for (const Instruction& phi : routine_.blocks[target].instructions) {
      c_.spend(phi.op == Op::OpPhi ? phi.operands.size() : 1);
      for (size_t i = 0; phi.op == Op::OpPhi && i < phi.operands.size(); i += 2) {
        if (phi.operand(i + 1) == source.label) {
          Value value = *c_.find(phi.operand(i));
          for (Expr& scalar : value.scalars) {
            scalar = scalar.type() == kernel::condition_type ? c_.ranges.fold(scalar) : scalar;
          }
          state.values[phi.result] = std::make_shared<const Value>(std::move(value));
        }
      }
    }
    waiting_[target].push_back({edge, std::move(state)});
  }

  void branch(const BasicBlock& block, const Instruction& instruction) {
    const Expr condition = c_.scalar(instruction.operand(0));
    const Range known = c_.ranges(condition);
    if (known.low == known.high || instruction.operand(1) == instruction.operand(2)) {
      follow(block, instruction.operand(known.low == 1 ? 1 : 2), c_.builder.jump());
      return;
    }
    const Facts facts = c_.ranges.facts();
    for (const Edge edge : c_.builder.fork(condition)) {
      c_.ranges.set_facts(facts);
      c_.ranges.assume(condition, edge.side == 0);
      follow(block, instruction.operand(1 + edge.side), edge);
    }
  }

  void choose(const BasicBlock& block, const Instruction& instruction) {
    const Expr selector = c_.scalar(instruction.operand(0));
    const Range possible = c_.ranges(selector);
    c_.spend(steps_for_scalar * instruction.operands.size());
    std::vector<int64_t> numbers;
    std::set<int64_t> seen;
    std::vector<Id> labels{instruction.operand(1)};
    for (const SwitchCase& each : read_cases(c_.program.module, instruction)) {
      const int64_t number =
          Scalar::from_integer(selector.type().element, each.number).to_integer();
      if (possible.low <= number && number <= possible.high) {
        require(seen.insert(number).second, "a switch has two cases for ", number);
        numbers.push_back(number);
        labels.push_back(each.label);
      }
    }
    if (numbers.empty() || possible.low == possible.high) {
      follow(block, labels.back(), c_.builder.jump());
      return;
    }
    for (const Edge edge : c_.builder.switch_on(selector, numbers)) {
      follow(block, labels[edge.side], edge);
    }
  }

  void run_round(size_t header) {
    run_block(routine_.blocks[header]);
    run_blocks(header + 1, merge_of(header));
  }

  void run_loop(size_t header) {
    Lessons& lessons = c_.lessons;
    const Id label = routine_.blocks[header].label;
    const int64_t start = tally_.instructions;
    const int lessons_before = lessons.count;
    for (int round = 0; waiting_.contains(header); ++round) {
      resume(header);
      if (lessons.rolled_loops.contains(label)) {
        roll(header);
      } else if (round <= most_rounds && tally_.instructions - start <= most_unrolled) {
        run_round(header);
      } else {
        // An inner loop that has just proved too long will take less room next time.
        if (round > most_rounds || lessons.count == lessons_before) {
          lessons.rolled_loops.insert(label);
          ++lessons.count;
        }
        roll(header);
      }
    }
  }

  /// Notes that a loop carries `slot`.
  void learn(size_t header, const Slot& slot, Carried seen) {
    const auto [entry, is_new] =
        c_.lessons.carried[routine_.blocks[header].label].try_emplace(slot, seen);
    seen.falls = seen.falls || entry->second.falls;
    seen.rises = seen.rises || entry->second.rises;
    if (is_new || seen != entry->second) {
      entry->second = seen;
      ++c_.lessons.count;
    }
  }

  /// Compares what goes round again with what the round began with, and was taken to be within.
  void check_back_edge(size_t header, const Values& first, const std::map<Slot, Range>& assumed) {
    for (const auto& [slot, range] : assumed) {
      const Expr before = first.at(slot.first)->scalars[slot.second];
      const ElementType type = before.type().element;
      const Expr after = find_slot(c_.values, slot, type);
      if (after && after.value != before.value) {
        const Range next = c_.ranges(after);
        const bool falls = next.low < range.low;
        learn(header, slot, {type, falls, next.high > range.high});
      }
    }
  }

  /// Replaces the carried scalars by the region's parameters. Returns the range of every slot.
  std::map<Slot, Range> enter_round(const std::map<Slot, Carried>& carried,
                                    const Exprs& parameters) {
    std::map<Slot, Range> assumed;
    replace_slots(c_, c_.values, [&](const Slot& slot, Expr initial) {
      const ElementType type = initial.type().element;
      const Range any = range_of(type);
      Range& range = assumed[slot] = is_integer(type) ? c_.ranges(initial) : any;
      const auto found = carried.find(slot);
      if (found == carried.end() || found->second.type != type) {
        return initial;
      }
      range = {found->second.falls ? any.low : range.low,
               found->second.rises ? any.high : range.high};
      const Expr parameter = parameters[std::distance(carried.begin(), found)];
      c_.ranges.bound(parameter, range);
      return parameter;
    });
    return assumed;
  }

  /// The body of a `repeat`. It yields whether to go on, the carried scalars, and whether the
  /// function has returned.
  Exprs emit_round(size_t header, const std::map<Slot, Carried>& carried, const Exprs& parameters,
                   Exits& exits) {
    const std::map<Slot, Range> assumed = enter_round(carried, parameters);
    const Values first = c_.values;
    run_round(header);
    std::vector<Edge> edges;
    std::vector<Exprs> columns(parameters.size() + 1);
    while (!waiting_.empty()) {
      const size_t target = waiting_.begin()->first;
      require_structured(target == header || target == merge_of(header) || target == end_);
      resume(target);
      if (target == header) {
        check_back_edge(header, first, assumed);
      } else {
        exits[target] = c_.values;
      }
      columns.front().push_back(c_.builder.as(kernel::condition_type, target == header));
      for (size_t i = 0; const auto& [slot, each] : carried) {
        const Expr next = find_slot(c_.values, slot, each.type);
        columns[i + 1].push_back(next ? next : parameters[i]);
        ++i;
      }
      columns.back().push_back(c_.builder.as(kernel::condition_type, target == end_));
      edges.push_back(c_.builder.jump());
    }
    c_.builder.start_block(edges);
    Exprs yielded;
    for (const Exprs& column : columns) {
      yielded.push_back(c_.builder.phi(edges, column));
    }
    return yielded;
  }

  void roll(size_t header) {
    const std::map<Slot, Carried> carried = c_.lessons.carried[routine_.blocks[header].label];
    const State entry = c_.save();
    // Each slot is found among the others by counting.
    c_.spend(carried.size() * carried.size() / steps_for_scalar);
    Exprs initial;
    for (const auto& [slot, each] : carried) {
      const Expr value = find_slot(entry.values, slot, each.type);
      initial.push_back(value ? value : c_.builder.as({each.type}, 0));
    }
    initial.push_back(c_.builder.as(kernel::condition_type, 0));

    auto outer = std::exchange(waiting_, {});
    Exits exits;
    uint32_t first_inside = 0;
    const Exprs results = c_.builder.repeat(initial, [&](const Exprs& parameters) {
      first_inside = parameters.front().value.id;
      return emit_round(header, carried, parameters, exits);
    });
    waiting_ = std::move(outer);
    if (exits.empty()) {
      require(c_.lessons.count != lessons_before_, "the shader has a loop that never ends");
      c_.restore(entry);
      leave(no_result());
      return;
    }

    const Edge only = exits.size() == 1 ? c_.builder.jump() : Edge{};
    const std::array edges =
        exits.size() == 1 ? std::array{only, only} : c_.builder.fork(results.back());
    for (auto& [target, values] : exits) {
      replace_slots(c_, values, [&](const Slot& slot, Expr scalar) {
        if (scalar.value.id < first_inside || c_.builder.constant_of(scalar)) {
          return scalar;
        }
        const ElementType type = scalar.type().element;
        const auto found = carried.find(slot);
        if (found != carried.end() && found->second.type == type) {
          return results[std::distance(carried.begin(), found)];
        }
        learn(header, slot, {type});
        return c_.builder.as({type}, 0);
      });
      waiting_[target].push_back(
          {edges.at(target == end_ ? 0 : 1), {values, entry.facts, entry.stripes}});
    }
  }

  Context& c_;
  const Routine& routine_;
  /// The position at which paths wait once they have returned.
  size_t end_;
  Tally& tally_;
  /// Of the whole attempt.
  int lessons_before_;
  /// By the position of their target.
  std::map<size_t, Paths> waiting_;
};

} // namespace

Exprs run_function(Context& context, Id function, const std::vector<SharedValue>& arguments) {
  Tally tally;
  return Frame(context, function, tally).run(arguments);
}

} // namespace sennit::import::shader
