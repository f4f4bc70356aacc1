#include "vectorize/diagram.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

namespace {

constexpr size_t node_budget = 256;
/// Nodes that an inner phi has made already are not new, but each edge still visits them all.
constexpr int visit_budget = 4096;

class Diagram {
public:
  Diagram(Masks& masks, Term wanted, LookThrough inner)
      : masks_(masks), terms_(masks.terms()), wanted_(wanted), inner_(inner) {}

  std::optional<Term> build(BlockId root, BlockId join) {
    const size_t limit = terms_.size() + node_budget;
    values_ = {{join, wanted_}};
    for (BlockId block = join; block-- > root;) {
      if (const Term value = value_of(block); value.node != anything.node) {
        values_[block] = value;
      }
      if (terms_.size() > limit || visits_ > visit_budget) {
        return std::nullopt;
      }
    }
    if (!values_.contains(root)) {
      return std::nullopt;
    }
    return terms_.transform(values_[root], [&](Term term) {
      const Node node = terms_[term];
      return node.kind == TermKind::provided ? std::optional(node.parts[1]) : std::nullopt;
    });
  }

private:
  Term value_of(BlockId block) {
    const std::vector<BlockId>& targets = masks_.terminator(block).blocks;
    Term result = anything;
    for (auto target = targets.begin(); target != targets.end(); ++target) {
      if (values_.contains(*target) && std::find(targets.begin(), target, *target) == target) {
        const Term value = along_edge(block, *target);
        result = terms_.choice(masks_.condition(block, *target), value, result);
      }
    }
    return result;
  }

  /// The value of `target`, for the lanes that come from `source`.
  Term along_edge(BlockId source, BlockId target) {
    const Term taken = masks_.condition(source, target);
    const auto leaf = [&](Term term, bool is_forced) {
      const Definition* definition = masks_.definition_of(term);
      if (definition != nullptr && definition->is(Op::phi) && definition->block == target &&
          (is_forced || term == wanted_ || looks_through(*definition))) {
        term = masks_.arriving(term, source);
      }
      return given(taken, term);
    };
    return terms_.transform(values_.at(target), [&](Term term) -> std::optional<Term> {
      ++visits_;
      const Node node = terms_[term];
      if (node.kind == TermKind::provided) {
        const Term condition = settled(leaf(node.parts[0], true), source);
        return terms_.provided(condition, leaf(node.parts[1], true));
      }
      return node.kind == TermKind::value ? std::optional(leaf(term, false)) : std::nullopt;
    });
  }

  bool looks_through(const Definition& phi) const {
    return !phi.is_in_reduction &&
           (inner_ == LookThrough::all || (inner_ == LookThrough::single_use && phi.users == 1));
  }

  static Term given(Term fact, Term term) {
    return term.node == fact.node ? always.negated_if(term != fact) : term;
  }

  /// The condition of a `provided`, with what the branches on the way to `block` have shown. One
  /// of which nothing more can be learnt is taken to hold.
  Term settled(Term condition, BlockId block) {
    const Definition* definition = masks_.definition_of(condition);
    if (definition != nullptr && definition->block > block) {
      return always;
    }
    const ControlFlow& flow = masks_.flow();
    for (; block > 0 && condition.node != always.node; block = flow.immediate_dominator(block)) {
      if (flow.predecessors(block).size() == 1) {
        condition = given(masks_.condition(flow.predecessors(block)[0], block), condition);
      }
    }
    return condition;
  }

  Masks& masks_;
  Terms& terms_;
  Term wanted_;
  LookThrough inner_;
  int visits_ = 0;
  /// At the start of each block from which it matters, after its phis.
  std::map<BlockId, Term> values_;
};

std::optional<Term> merged(Terms& terms, Term term) {
  const Node outer = terms[term];
  if (outer.kind != TermKind::choice) {
    return std::nullopt;
  }
  for (const size_t side : {1, 2}) {
    const Node inner = terms[outer.parts.at(side)];
    if (inner.kind != TermKind::choice || outer.parts.at(side).negated) {
      continue;
    }
    const Term shared = outer.parts.at(3 - side);
    for (const size_t inner_side : {1, 2}) {
      if (inner.parts.at(3 - inner_side) == shared) {
        const Term mask = terms.both(outer.parts[0].negated_if(side == 2),
                                     inner.parts[0].negated_if(inner_side == 2));
        const Term result =
            terms.choice(mask, inner.parts.at(inner_side), shared).negated_if(term.negated);
        return merged(terms, result).value_or(result);
      }
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Term> blend_by_diagram(Masks& masks, Term phi, LookThrough inner) {
  const BlockId join = masks.definition_of(phi)->block;
  return Diagram(masks, phi, inner).build(masks.flow().immediate_dominator(join), join);
}

std::optional<Term> blend_provided(Masks& masks, BlockId last, Term condition, Term value) {
  if (condition.node == always.node) {
    return std::nullopt;
  }
  return Diagram(masks, masks.terms().provided(condition, value), LookThrough::none).build(0, last);
}

Term merge_choices(Terms& terms, Term term) {
  return terms.transform(
      term, [](Term) { return std::nullopt; }, [&](Term built) { return merged(terms, built); });
}

} // namespace sennit::vectorize
