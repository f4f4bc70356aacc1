#include "backend/cpu/generate/phases.hpp"

#include "backend/cpu/generate/shader_code.hpp"
#include "kernel/bindings.hpp"
#include "kernel/interpret.hpp"
#include "kernel/operations.hpp"

#include <algorithm>
#include <map>

namespace sennit::cpu {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Region;
using kernel::Value;
using Instructions = std::span<const Instruction>;
using Values = std::span<const Value>;

/// Ids and addresses take a few operations, and are cheaper to compute again than to keep.
constexpr int most_recomputed_operations = 12;

/// Where a part goes at an if or a loop with a barrier inside. Bits, so that those of all parts
/// can be joined; a part that does not come there at all has neither.
constexpr int way_true = 1;
constexpr int way_false = 2;

/// The parts for which `ways` holds `way`, or all if there is no such buffer.
struct Company {
  Expr ways;
  int way = 0;
};

/// What a part does at the end of a phase. If `ways` is given, `action` returns a condition, and
/// the way that it takes is stored there.
struct Ending {
  std::function<Expr()> action;
  Expr ways;
};

bool holds_barrier(const Instruction& instruction) {
  return instruction.op == Op::barrier ||
         std::ranges::any_of(instruction.regions, [](const Region& region) {
           return std::ranges::any_of(region.blocks[0].instructions, holds_barrier);
         });
}

/// The first instruction that ends a phase, or else the end. A barrier that only arithmetic
/// follows can wait until after that, which saves a phase.
Instructions::iterator find_cut(Instructions instructions) {
  auto cut = std::ranges::find_if(instructions, holds_barrier);
  while (cut != instructions.end() && cut->op == Op::barrier) {
    const auto next = std::find_if(cut + 1, instructions.end(), holds_barrier);
    if (accesses_memory({cut + 1, next})) {
      break;
    }
    cut = next;
  }
  return cut;
}

class Phases {
public:
  Phases(Writer& writer, const kernel::Function& function, int64_t parts,
         const std::vector<PhaseArgument>& arguments)
      : w_(writer), function_(function), parts_(parts), given_(function), bound_(function),
        recipes_(function.types.size()), uses_(function.types.size()) {
    std::vector<int> costs(function.types.size(), most_recomputed_operations + 1);
    costs[function.body.parameters[0].id] = 0;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Value parameter = function.body.parameters[i + 1];
      given_.bind({parameter}, {arguments[i].value});
      strides_[parameter.id] = arguments[i].stride;
      costs[parameter.id] = 0;
    }
    visit_instructions(function.body.blocks[0].instructions, [&](const Instruction& instruction) {
      int cost = instruction.op == Op::constant ? 0 : 1;
      for (const Value operand : instruction.operands) {
        ++uses_[operand.id];
        cost += costs[operand.id];
      }
      if (is_pure(instruction) && cost <= most_recomputed_operations) {
        costs[instruction.results[0].id] = cost;
        recipes_[instruction.results[0].id] = &instruction;
      }
    });
  }

  /// Returns the ways that the parts took at the ending.
  Expr run(const Region& region, const Company& company, const Ending& ending) {
    Instructions rest = region.blocks[0].instructions;
    for (auto cut = find_cut(rest); cut != rest.end(); cut = find_cut(rest)) {
      const Instructions before(rest.begin(), cut + 1);
      if (cut->op == Op::barrier) {
        run_phase(before, company, {});
      } else if (cut->op == Op::if_else) {
        run_if_else(before, company);
      } else {
        run_loop(before, company);
      }
      rest = rest.subspan(before.size());
    }
    return run_phase(rest, company, ending);
  }

private:
  static bool is_pure(const Instruction& instruction) {
    return instruction.results.size() == 1 && instruction.regions.empty() &&
           !kernel::is_access(instruction.op);
  }

  void run_if_else(Instructions before, const Company& company) {
    const Instruction& if_else = before.back();
    const Expr ways = w_.scratch(ElementType::i32, parts_);
    const Expr taken =
        run_phase(before, company, {[&] { return value_of(if_else.operands[0]); }, ways});
    for (const int way : {way_true, way_false}) {
      const Region& side = if_else.regions[way == way_true ? 0 : 1];
      const auto yield = [&] {
        keep(if_else.results, values_of(side.yielded()));
        return Expr{};
      };
      w_.if_then(not_equal(taken & way, 0), [&] { run(side, {ways, way}, {yield}); });
    }
  }

  /// A counted loop or a repeat, which goes round while any part does.
  void run_loop(Instructions before, const Company& company) {
    const Instruction& loop = before.back();
    const Region& body = loop.regions[0];
    const bool is_counted = loop.op == Op::loop;
    const Values carried = Values(body.parameters).last(loop.results.size());
    for (size_t i = 0; i < carried.size(); ++i) {
      slots_[loop.results[i].id] = slot_of(carried[i]);
    }
    const auto count_to = [&](Expr counter) {
      keep({body.parameters.data(), 1}, {counter});
      return counter < value_of(loop.operands[1]);
    };
    const auto enter = [&] {
      keep(carried, values_of(Values(loop.operands).last(carried.size())));
      return is_counted ? count_to(value_of(loop.operands[0])) : w_.as(kernel::condition_type, 1);
    };
    const auto go_round = [&] {
      const Exprs next = values_of(Values(body.yielded()).last(carried.size()));
      const Expr again = is_counted
                             ? count_to(value_of(body.parameters[0]) + value_of(loop.operands[2]))
                             : value_of(body.yielded()[0]);
      keep(carried, next);
      return again;
    };
    const Expr ways = w_.scratch(ElementType::i32, parts_);
    run_phase(before, company, {enter, ways});
    w_.repeat({}, [&](const Exprs&) {
      return Exprs{not_equal(run(body, {ways, way_true}, {go_round, ways}) & way_true, 0)};
    });
  }

  /// The last of `instructions` is what ends the phase, and is left to `ending`.
  Expr run_phase(Instructions instructions, const Company& company, const Ending& ending) {
    const Expr no_way = w_.as({ElementType::i32}, 0);
    const std::vector<Value> kept = find_outliving(instructions);
    const int64_t parts = kept.empty() && !ending.action ? busy_parts(instructions) : parts_;
    const auto run_part = [&] {
      copy(instructions.first(instructions.size() - 1));
      keep(kept, bound_[kept]);
      const Expr condition = ending.action ? ending.action() : Expr{};
      return Exprs{condition ? select(condition, no_way + way_true, no_way + way_false) : no_way};
    };
    return w_.loop(0, parts, 1, {no_way}, [&](Expr part, const Exprs& taken) {
      part_ = part;
      bound_ = given_;
      bound_.bind({function_.body.parameters[0]}, {part});
      const Expr takes_part = company.ways ? equal(w_.load(company.ways, part), company.way)
                                           : w_.as(kernel::condition_type, 1);
      const Expr way = w_.if_else(takes_part, run_part, [&] { return Exprs{no_way}; })[0];
      if (ending.ways) {
        w_.store(ending.ways, part, way);
      }
      return Exprs{taken[0] | way};
    })[0];
  }

  /// Leaves out the last parts if all that the phase does is under an if that they never take, as
  /// in `if (id < 16)` or the rounds of a tree reduction.
  int64_t busy_parts(Instructions phase) const {
    const auto acts = [](const Instruction& instruction) {
      return instruction.op != Op::barrier && kernel::has_effect(instruction);
    };
    const auto guard = std::ranges::find_if(phase, acts);
    if (std::ranges::count_if(phase, acts) != 1 || guard->op != Op::if_else ||
        std::ranges::any_of(guard->regions[1].blocks[0].body(), acts)) {
      return parts_;
    }
    kernel::Builder builder("guard");
    const Expr condition = from_part(guard->operands[0], builder.parameter(kernel::index_type));
    if (!condition) {
      return parts_;
    }
    const kernel::Function is_taken = builder.finish({condition});
    int64_t parts = parts_;
    while (parts > 0 &&
           interpret(is_taken, {Scalar::from_integer(ElementType::i64, parts - 1)})[0].bits == 0) {
      --parts;
    }
    return parts;
  }

  /// None if the value depends on more than the part's number.
  Expr from_part(Value value, Expr part) const {
    const Instruction* recipe = recipes_[value.id];
    if (recipe == nullptr) {
      return value == function_.body.parameters[0] ? part : Expr{};
    }
    Exprs operands;
    for (const Value operand : recipe->operands) {
      if (!operands.emplace_back(from_part(operand, part))) {
        return {};
      }
    }
    return part.builder->replay(function_, *recipe, operands);
  }

  /// The values that a later phase must load.
  std::vector<Value> find_outliving(Instructions phase) const {
    const Instructions body = phase.first(phase.size() - 1);
    std::vector<int> later_uses = uses_;
    const auto discount = [&](const Instruction& instruction) {
      for (const Value operand : instruction.operands) {
        --later_uses[operand.id];
      }
    };
    visit_instructions(body, discount);
    // A counted loop reads its bounds again in every round.
    if (phase.back().op != Op::loop) {
      discount(phase.back());
    }
    std::vector<Value> outliving;
    for (const Instruction& instruction : body) {
      std::ranges::copy_if(instruction.results, std::back_inserter(outliving), [&](Value result) {
        return later_uses[result.id] > 0 && recipes_[result.id] == nullptr;
      });
    }
    return outliving;
  }

  Expr slot_of(Value value) {
    Expr& slot = slots_[value.id];
    const kernel::Type type = function_.type_of(value);
    slot = slot ? slot : w_.scratch(type.element, parts_ * type.lanes);
    return slot;
  }

  void keep(Values values, const Exprs& exprs) {
    for (size_t i = 0; i < values.size(); ++i) {
      w_.store(slot_of(values[i]), part_ * exprs[i].type().lanes, exprs[i]);
    }
  }

  Expr value_of(Value value) {
    if (const Expr bound = bound_[value]) {
      return bound;
    }
    if (const Instruction* recipe = recipes_[value.id]) {
      return w_.replay(function_, *recipe, values_of(recipe->operands));
    }
    const int lanes = function_.type_of(value).lanes;
    return w_.load(slot_of(value), part_ * lanes, lanes);
  }

  Exprs values_of(Values values) {
    Exprs exprs;
    for (const Value value : values) {
      exprs.push_back(value_of(value));
    }
    return exprs;
  }

  void copy(Instructions instructions) {
    for (const Instruction& instruction : instructions) {
      bound_.bind(instruction.results, copy(instruction, values_of(instruction.operands)));
    }
  }

  Exprs copy(const Region& region, const Exprs& arguments) {
    bound_.bind(region.parameters, arguments);
    copy(region.blocks[0].body());
    return values_of(region.yielded());
  }

  Exprs copy(const Instruction& instruction, Exprs operands) {
    const std::vector<Region>& regions = instruction.regions;
    switch (instruction.op) {
    case Op::barrier:
      return {};
    case Op::loop:
      return w_.loop(operands[0], operands[1], operands[2],
                     {operands.begin() + kernel::loop_bounds, operands.end()},
                     [&](Expr counter, Exprs arguments) {
                       arguments.insert(arguments.begin(), counter);
                       return copy(regions[0], arguments);
                     });
    case Op::repeat:
      return w_.repeat(operands, [&](const Exprs& carried) { return copy(regions[0], carried); });
    case Op::if_else:
      return w_.if_else(
          operands[0], [&] { return copy(regions[0], {}); }, [&] { return copy(regions[1], {}); });
    default:
      if (kernel::is_access(instruction.op)) {
        const Expr share = part_ * strides_[instruction.operands[0].id];
        operands[1] = operands[1] + convert(share, operands[1].type().element);
      }
      return {w_.replay(function_, instruction, operands)};
    }
  }

  Writer& w_;
  const kernel::Function& function_;
  int64_t parts_;
  /// The parameters; and those with what the current phase has computed.
  kernel::Bindings given_;
  kernel::Bindings bound_;
  Expr part_;
  // The rest go by value.
  /// For those that later phases compute again.
  std::vector<const Instruction*> recipes_;
  std::vector<int> uses_;
  /// Scratch memory, with an element or a vector for each part.
  std::map<uint32_t, Expr> slots_;
  std::map<uint32_t, int64_t> strides_;
};

} // namespace

void run_in_phases(Writer& writer, const kernel::Function& function, int64_t parts,
                   const std::vector<PhaseArgument>& arguments) {
  Phases(writer, function, parts, arguments).run(function.body, {}, {});
}

} // namespace sennit::cpu
