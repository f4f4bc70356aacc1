// Lays the blocks of a region out in one line, walking down the dominator tree.
//
// An arm, which is a block with all that it dominates, goes into an `if_else` when its condition is
// uniform, or when it is costly and may have no lanes. Whatever later masks and blends need from
// inside is a result of that `if_else`. A blend whose parts are all at hand is computed on both of
// its sides instead, so that the join of a uniform branch is a phi again, and no select.
#include "vectorize/vectorizer.hpp"

#include <algorithm>
#include <set>

namespace sennit::vectorize {

using namespace kernel;

class Vectorizer::Flattener {
public:
  Flattener(Vectorizer& owner, const Region& region)
      : owner_(owner), builder_(owner.builder_), terms_(owner.predication_.terms()),
        region_(region), plan_(owner.predication_[region]), flow_(plan_.masks.flow()),
        states_(region.blocks.size(), State::pending) {}

  Exprs run(LaneMask mask) {
    emit_subtree(0, mask);
    Exprs results;
    for (const Term term : plan_.yielded) {
      results.push_back(evaluate(term));
    }
    return results;
  }

private:
  /// A hidden block was in an `if_else` that has ended, or is not run at all.
  enum class State : std::uint8_t { pending, visible, hidden };

  /// The arms for true and for false.
  using Sides = std::array<std::optional<BlockId>, 2>;

  bool varies(Term term) const { return owner_.uniformity_.varies(term); }

  void emit_subtree(BlockId root, LaneMask mask) {
    for (std::optional block = root; block; block = plan_.subtrees[*block].join) {
      for (const auto& [phi, blend] : plan_.subtrees[*block].blends) {
        owner_.bindings_.bind({phi}, {evaluate(blend)});
      }
      owner_.emit_block(region_.blocks[*block], mask);
      states_[*block] = State::visible;
      emit_uniform_branch(*block, mask);
      for (const BlockId arm : plan_.subtrees[*block].arms) {
        if (states_[arm] == State::pending) {
          emit_arm(arm, mask);
        }
      }
    }
  }

  void emit_uniform_branch(BlockId block, LaneMask mask) {
    const Instruction& branch = region_.blocks[block].terminator();
    Sides sides;
    std::optional<Term> condition;
    for (size_t side = 0; branch.op == Op::branch && side < 2; ++side) {
      if (const BlockId target = branch.blocks[side]; flow_.predecessors(target).size() == 1) {
        sides.at(side) = target;
        if (const Subtree& arm = plan_.subtrees[target]; arm.weight >= weight_to_branch) {
          condition = arm.mask.negated_if(side == 1);
        }
      }
    }
    if (condition && !varies(*condition)) {
      emit_guarded(evaluate(*condition), *condition, sides, mask);
    }
  }

  void emit_arm(BlockId arm, LaneMask mask) {
    const Subtree& subtree = plan_.subtrees[arm];
    const Expr condition = evaluate(subtree.mask);
    if (subtree.mask != always && !varies(subtree.mask)) {
      return emit_guarded(condition, subtree.mask, {arm}, mask);
    }
    const LaneMask lanes = mask.where(condition);
    if (owner_.options_.skip_arms && subtree.weight >= weight_to_skip) {
      return emit_guarded(lanes.any(), always, {arm}, lanes.inhabited());
    }
    emit_subtree(arm, lanes);
  }

  /// `fact` is the term that `condition` is the value of, or else `always`.
  void emit_guarded(Expr condition, Term fact, const Sides& sides, LaneMask mask) {
    std::vector<bool> is_inside(states_.size());
    for (BlockId block = 0; block < states_.size(); ++block) {
      is_inside[block] = std::ranges::any_of(
          sides, [&](std::optional<BlockId> arm) { return arm && flow_.dominates(*arm, block); });
    }
    const auto flush_stores = [&] {
      if (!builder_.constant_of(condition)) {
        owner_.stores_.flush();
      }
    };
    flush_stores();
    const std::set<Term> exports = prepare_exports(is_inside, fact);
    const std::map<Term, Expr> known_before = known_;
    const auto emit_side = [&](size_t side) {
      known_[{fact.node}] = flag(builder_, (side == 0) != fact.negated);
      if (sides.at(side)) {
        emit_subtree(*sides.at(side), mask);
      }
      flush_stores();
      // Values of the other side are zero for this one, whether it has been emitted or not.
      hide(sides.at(1 - side));
      Exprs values;
      for (const Term term : exports) {
        values.push_back(varies(term) ? splat(evaluate(term), owner_.lanes_) : evaluate(term));
      }
      set_state(sides.at(1 - side), side == 0 ? State::pending : State::hidden);
      hide(sides.at(side));
      known_ = known_before;
      return values;
    };
    const Exprs results =
        builder_.if_else(condition, [&] { return emit_side(0); }, [&] { return emit_side(1); });
    std::ranges::for_each(sides, [&](std::optional<BlockId> arm) { hide(arm); });
    for (size_t i = 0; const Term term : exports) {
      known_[term] = results[i++];
    }
  }

  void set_state(std::optional<BlockId> arm, State state) {
    for (BlockId block = arm.value_or(0); arm && block < states_.size(); ++block) {
      states_[block] = flow_.dominates(*arm, block) ? state : states_[block];
    }
  }

  void hide(std::optional<BlockId> arm) { set_state(arm, State::hidden); }

  /// What a term is made of, as seen from an `if_else`.
  struct Support {
    bool is_ready = true;
    bool depends_on_it = false;
  };

  /// The largest parts of all that is still to be computed which depend on the `if_else`, and on
  /// nothing after it. Parts that are at hand, and needed both inside and after, are computed now.
  std::set<Term> prepare_exports(const std::vector<bool>& is_inside, Term fact) {
    std::map<uint32_t, Support> supports;
    const std::function<Support(Term)> support_of = [&](Term term) {
      const Node node = terms_[term];
      if (node.kind == TermKind::constant || known_.contains({term.node})) {
        return Support{};
      }
      const auto [entry, is_new] = supports.try_emplace(term.node);
      Support& support = entry->second;
      if (const Definition* definition = plan_.masks.definition_of(term)) {
        support.depends_on_it = is_inside[definition->block];
        support.is_ready = support.depends_on_it || states_[definition->block] != State::pending;
      }
      for (size_t i = 0; is_new && i < node.parts.size(); ++i) {
        const Support part = support_of(node.parts.at(i));
        const bool is_decided = fact.node != always.node && node.parts.at(i).node == fact.node;
        support.is_ready = support.is_ready && part.is_ready;
        support.depends_on_it = support.depends_on_it || part.depends_on_it || is_decided;
      }
      return support;
    };
    std::set<Term> needed_inside;
    visit_needs(is_inside, true, [&](Term term) { return needed_inside.insert(term).second; });
    std::set<Term> exports;
    visit_needs(is_inside, false, [&](Term term) {
      const auto [is_ready, depends_on_it] = support_of(term);
      if (is_ready && depends_on_it) {
        exports.insert(term);
        return false;
      }
      if (is_ready && needed_inside.contains(term)) {
        evaluate(term);
      }
      return !known_.contains(term);
    });
    return exports;
  }

  /// Visits the terms of the pending blocks that are inside, or else of all that comes after.
  void visit_needs(const std::vector<bool>& is_inside, bool inside,
                   const std::function<bool(Term)>& enter) const {
    std::vector<Term> needs = inside ? std::vector<Term>{} : plan_.yielded;
    for (BlockId block = 0; block < states_.size(); ++block) {
      if (states_[block] == State::pending && is_inside[block] == inside) {
        needs.push_back(plan_.subtrees[block].mask);
        for (const auto& [phi, blend] : plan_.subtrees[block].blends) {
          needs.push_back(blend);
        }
      }
    }
    terms_.visit(needs, enter);
  }

  Expr evaluate(Term term) {
    if (term.node == always.node) {
      return flag(builder_, !term.negated);
    }
    if (term.negated) {
      return ~evaluate(~term);
    }
    if (const auto known = known_.find(term); known != known_.end()) {
      return known->second;
    }
    const Node node = terms_[term];
    if (node.kind != TermKind::value) {
      const Expr value = compute(node);
      return known_[term] = value;
    }
    const Definition* definition = plan_.masks.definition_of(term);
    if (definition != nullptr && states_[definition->block] == State::hidden) {
      // No lane that gets here has come through that block.
      return builder_.as(owner_.function_.type_of(node.value()), 0);
    }
    return owner_.bindings_[node.value()];
  }

  Expr compute(const Node& node) {
    const Expr first = evaluate(node.parts[0]);
    if (node.kind == TermKind::match) {
      return equal(first, node.number);
    }
    const Expr second = evaluate(node.parts[1]);
    if (node.kind == TermKind::both) {
      return intersection(first, second);
    }
    const Expr third = evaluate(node.parts[2]);
    const Expr opposite = builder_.operand_of(first, Op::bit_not, 0);
    return opposite ? select(opposite, third, second) : select(first, second, third);
  }

  Vectorizer& owner_;
  Builder& builder_;
  const Terms& terms_;
  const Region& region_;
  const RegionPlan& plan_;
  const ControlFlow& flow_;
  /// By block.
  std::vector<State> states_;
  /// The terms whose values are in reach. None of them is negated.
  std::map<Term, Expr> known_;
};

Exprs Vectorizer::flatten_round(const Region& region, const Exprs& arguments, LaneMask mask) {
  bindings_.bind(region.parameters, arguments);
  return Flattener(*this, region).run(mask);
}

Exprs Vectorizer::flatten(const Region& region, const Exprs& arguments, LaneMask mask) {
  Exprs results = flatten_round(region, arguments, mask);
  stores_.flush();
  return results;
}

} // namespace sennit::vectorize
