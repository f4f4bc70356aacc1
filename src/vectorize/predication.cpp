#include "vectorize/predication.hpp"

#include "base/limits.hpp"
#include "base/stop.hpp"
#include "base/text.hpp"
#include "kernel/operations.hpp"
#include "vectorize/diagram.hpp"
#include "vectorize/frontier.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

namespace {

/// Sums of these cannot overflow.
constexpr int heaviest = 1 << 20;
constexpr int typical_trips = 4;

int weight_of(const Instruction& instruction) {
  const Op op = instruction.op;
  int inner = 0;
  for (const Region& region : instruction.regions) {
    inner += vectorize::weight_of(region) * (op == Op::if_else ? 1 : typical_trips);
  }
  const OpClass op_class = describe(op).op_class;
  if (is_access(op) || op_class == OpClass::synchronization || op_class == OpClass::collective ||
      op_class == OpClass::structured) {
    return weight_to_skip + inner;
  }
  if (op == Op::divide || op == Op::remainder || op == Op::square_root || op == Op::lookup) {
    return 4;
  }
  return op == Op::constant || op == Op::bit_cast ? 0 : 1;
}

int weight_of(const Block& block, int so_far) {
  for (const Instruction& instruction : block.body()) {
    so_far = std::min(so_far + weight_of(instruction), heaviest);
  }
  return so_far;
}

/// By block, the longest chain of branches that decide whether it runs, on top of `outer`.
std::vector<int> find_nesting(const Region& region, const ControlFlow& flow, int outer) {
  std::vector<int> nesting(region.blocks.size(), outer);
  for (BlockId block = 1; block < region.blocks.size(); ++block) {
    const BlockId dominator = flow.immediate_dominator(block);
    nesting[block] = nesting[dominator];
    if (!flow.post_dominates(block, dominator)) {
      for (const BlockId source : flow.predecessors(block)) {
        nesting[block] = std::max(nesting[block], nesting[source] + 1);
      }
    }
    limits::nested_branches.check(nesting[block]);
  }
  return nesting;
}

void for_each_phi(const Region& region, const std::function<void(BlockId, Value)>& visit) {
  for (BlockId block = 1; block < region.blocks.size(); ++block) {
    const std::vector<Instruction>& instructions = region.blocks[block].instructions;
    for (size_t i = 0; instructions[i].op == Op::phi; ++i) {
      visit(block, instructions[i].results[0]);
    }
  }
}

} // namespace

int weight_of(const Region& region) {
  int weight = 0;
  for (const Block& block : region.blocks) {
    weight = weight_of(block, weight);
  }
  return weight;
}

Predication::Predication(const Function& function, const Options& options)
    : function_(function), options_(options), definitions_(function) {
  plan_region(function.body, false, 0);
}

void Predication::plan_region(const Region& region, bool repeats, int nesting) {
  RegionPlan& plan =
      plans_.try_emplace(&region, RegionPlan{Masks(region, definitions_, terms_)}).first->second;
  const std::vector<int> block_nesting = find_nesting(region, plan.masks.flow(), nesting);
  plan_subtrees(region, plan);
  // A phi that only feeds others is paid for by whichever of those does not look through it.
  for_each_phi(region, [&](BlockId, Value phi) {
    throw_if_stopped();
    const Term blend = choose_blend(plan.masks, terms_.value(phi));
    terms_.define(phi, blend);
    if (terms_.is_paid(phi)) {
      // It is part of a block's mask, which was paid for before any phi had a blend.
      pay(blend);
    } else if (definitions_[phi].is_used_directly) {
      pay(terms_.value(phi));
    }
  });
  for (const Value value : region.yielded()) {
    plan.yielded.push_back(plan.masks.term_of(value));
  }
  if (repeats) {
    plan_exits(static_cast<BlockId>(region.blocks.size() - 1), plan);
  }
  for (const Term term : plan.yielded) {
    pay(term);
  }
  for_each_phi(region, [&](BlockId block, Value phi) {
    if (terms_.is_paid(phi)) {
      plan.subtrees[block].blends.emplace_back(phi, *terms_.blend_of(phi));
    }
  });
  for (BlockId block = 0; block < region.blocks.size(); ++block) {
    for (const Instruction& instruction : region.blocks[block].instructions) {
      for (const Region& inner : instruction.regions) {
        plan_region(inner, instruction.op == Op::repeat, block_nesting[block] + 1);
      }
    }
  }
}

void Predication::plan_subtrees(const Region& region, RegionPlan& plan) {
  const ControlFlow& flow = plan.masks.flow();
  const auto count = static_cast<BlockId>(region.blocks.size());
  plan.subtrees.resize(count);
  for (BlockId block = count - 1; block > 0; --block) {
    int& weight = plan.subtrees[block].weight;
    weight = weight_of(region.blocks[block], weight);
    int& total = plan.subtrees[flow.immediate_dominator(block)].weight;
    total = std::min(total + weight, heaviest);
  }
  std::vector<Term> whole_masks(count, always);
  for (BlockId block = 1; block < count; ++block) {
    const BlockId dominator = flow.immediate_dominator(block);
    Subtree& subtree = plan.subtrees[block];
    if (flow.post_dominates(block, dominator)) {
      plan.subtrees[dominator].join = block;
    } else {
      plan.subtrees[dominator].arms.push_back(block);
    }
    if (subtree.weight >= weight_to_branch) {
      subtree.mask = plan.masks.block_mask(dominator, block);
    }
    if (subtree.weight >= weight_to_skip) {
      whole_masks[block] = terms_.both(whole_masks[dominator], subtree.mask);
      terms_.pay(whole_masks[block]);
    }
  }
}

void Predication::plan_exits(BlockId last, RegionPlan& plan) {
  const Term goes_on = plan.yielded[0];
  const std::vector<Term> values(plan.yielded.begin() + 1, plan.yielded.end());
  plan.yielded.resize(1);
  pay(goes_on);
  for (const Term condition : {goes_on, ~goes_on}) {
    for (const Term value : values) {
      const std::optional<Term> restricted =
          options_.simplify_blends ? blend_provided(plan.masks, last, condition, value)
                                   : std::nullopt;
      // It wins a tie, as it is more likely to be uniform.
      const bool is_better = restricted && !(terms_.cost(value) < terms_.cost(*restricted));
      plan.yielded.push_back(cheapest(is_better ? *restricted : value, restricted));
      pay(plan.yielded.back());
    }
  }
}

Term Predication::choose_blend(Masks& masks, Term phi) {
  if (!options_.simplify_blends) {
    return blend_by_edges(masks, phi);
  }
  Term best = blend_by_frontier(masks, phi);
  // One select on a plain condition, the most common case by far, leaves nothing to gain.
  const bool is_plain = terms_[terms_[best].parts[0]].kind <= TermKind::value &&
                        !(Cost{.selects = 1} < terms_.cost(best));
  if (is_plain || !options_.decision_diagram) {
    return best;
  }
  for (const LookThrough inner : {LookThrough::none, LookThrough::single_use, LookThrough::all}) {
    best = cheapest(best, blend_by_diagram(masks, phi, inner));
  }
  return best;
}

Term Predication::cheapest(Term best, std::optional<Term> diagram) {
  if (!diagram) {
    return best;
  }
  return std::ranges::min({best, merge_choices(terms_, *diagram), *diagram}, std::less{},
                          [&](Term term) { return terms_.cost(term); });
}

void Predication::pay(Term blend) {
  const Cost added = terms_.pay(blend);
  cost_.selects += added.selects;
  cost_.mask_operations += added.mask_operations;
}

std::string Predication::print() const {
  std::string lines;
  for (uint32_t id = 0; id < function_.types.size(); ++id) {
    const Definition& definition = definitions_[{id}];
    if (definition.is(Op::phi)) {
      const bool is_kept = terms_.is_paid({id});
      lines += text("// %", id, is_kept ? " = " + terms_.print(*terms_.blend_of({id})) : " is gone",
                    '\n');
    } else if (definition.is(Op::repeat)) {
      const std::vector<Value>& results = definition.instruction->results;
      const std::vector<Term>& yielded = (*this)[definition.instruction->regions[0]].yielded;
      const auto slot =
          static_cast<size_t>(std::ranges::find(results, Value{id}) - results.begin());
      lines += text("// %", id, " goes on as ", terms_.print(yielded[1 + slot]), " and leaves as ",
                    terms_.print(yielded[1 + results.size() + slot]), '\n');
    }
  }
  return lines;
}

} // namespace sennit::vectorize
