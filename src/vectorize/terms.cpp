#include "vectorize/terms.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace sennit::vectorize {

using kernel::Value;

Terms::Terms() : entries_(anything.node + 1) {}

Term Terms::intern(const Node& node) {
  const auto [entry, is_new] = numbers_.try_emplace(node, entries_.size());
  if (is_new) {
    int depth = 0;
    for (const Term part : node.parts) {
      depth = std::max(depth, entries_[part.node].depth + 1);
    }
    limits::chained_conditions.check(depth);
    entries_.push_back({node, depth});
  }
  return {entry->second};
}

Term Terms::value(Value value) {
  return intern({TermKind::value, value.id});
}

Term Terms::match(Term selector, int64_t number) {
  return intern({TermKind::match, number, {selector}});
}

/// a & b, where `b` is made of `a` or its negation, and something else.
std::optional<Term> Terms::absorb(Term a, Term b) {
  const Node node = (*this)[b];
  for (size_t i = 0; node.kind == TermKind::both && i < 2; ++i) {
    if (node.parts.at(i) == a) {
      return b.negated ? both(a, ~node.parts.at(1 - i)) : b;
    }
    if (node.parts.at(i) == ~a) {
      return b.negated ? a : never;
    }
  }
  return std::nullopt;
}

/// ~(x & y) & ~(x & ~y) is ~x: the two edges of a branch have met again.
std::optional<Term> Terms::resolve(Term a, Term b) const {
  const Node left = (*this)[a];
  const Node right = (*this)[b];
  if (!a.negated || !b.negated || left.kind != TermKind::both || right.kind != TermKind::both) {
    return std::nullopt;
  }
  for (const size_t i : {0, 1}) {
    for (const size_t j : {0, 1}) {
      if (left.parts.at(i) == right.parts.at(j) && left.parts.at(1 - i) == ~right.parts.at(1 - j)) {
        return ~left.parts.at(i);
      }
    }
  }
  return std::nullopt;
}

Term Terms::both(Term a, Term b) {
  if (b < a) {
    std::swap(a, b);
  }
  if (a == always || a == b) {
    return b;
  }
  if (a == never || a.node == anything.node || a == ~b) {
    return never;
  }
  // Parts are older than the whole, so only `b` can hold the other.
  if (const std::optional<Term> simpler = absorb(a, b)) {
    return *simpler;
  }
  const std::optional<Term> simpler = resolve(a, b);
  return simpler ? *simpler : intern({TermKind::both, 0, {a, b}});
}

Term Terms::choice(Term mask, Term if_true, Term if_false) {
  if (mask.negated) {
    return choice(~mask, if_false, if_true);
  }
  if (mask == always || if_true == if_false || if_false.node == anything.node) {
    return if_true;
  }
  if (if_true.node == anything.node) {
    return if_false;
  }
  if (if_true.node == always.node || if_true.node == mask.node) {
    return if_true.negated ? both(~mask, if_false) : either(mask, if_false);
  }
  if (if_false.node == always.node || if_false.node == mask.node) {
    const bool is_set = if_false == always || if_false == ~mask;
    return is_set ? either(~mask, if_true) : both(mask, if_true);
  }
  return intern({TermKind::choice, 0, {mask, if_true, if_false}});
}

Term Terms::provided(Term condition, Term value) {
  if (condition.node == always.node) {
    return condition == always ? value : anything;
  }
  return intern({TermKind::provided, 0, {condition, value}});
}

Term Terms::transform(Term term, const Rewrite& before, const Rewrite& after) {
  std::map<uint32_t, Term> results;
  const std::function<Term(Term)> rewrite = [&](Term part) {
    const Term plain{part.node};
    const Node node = (*this)[plain];
    if (node.kind == TermKind::constant) {
      return part;
    }
    if (const auto known = results.find(part.node); known != results.end()) {
      return known->second.negated_if(part.negated);
    }
    std::optional<Term> result = before(plain);
    if (!result && node.kind != TermKind::value) {
      const auto [a, b, c] =
          std::array{rewrite(node.parts[0]), rewrite(node.parts[1]), rewrite(node.parts[2])};
      result = node.kind == TermKind::match    ? match(a, node.number)
               : node.kind == TermKind::both   ? both(a, b)
               : node.kind == TermKind::choice ? choice(a, b, c)
                                               : provided(a, b);
      result = after ? after(*result).value_or(*result) : result;
    }
    return (results[part.node] = result.value_or(plain)).negated_if(part.negated);
  };
  return rewrite(term);
}

void Terms::visit(std::vector<Term> roots, const std::function<bool(Term)>& enter) const {
  std::vector<bool> seen(size());
  while (!roots.empty()) {
    const Term next{roots.back().node};
    roots.pop_back();
    const Node node = (*this)[next];
    if (node.kind == TermKind::constant || seen[next.node]) {
      continue;
    }
    seen[next.node] = true;
    if (enter(next)) {
      roots.insert(roots.end(), node.parts.begin(), node.parts.end());
    }
  }
}

const Terms::Entry* Terms::find(Value value) const {
  const auto known = numbers_.find({TermKind::value, value.id});
  return known == numbers_.end() ? nullptr : &entries_[known->second];
}

void Terms::define(Value phi, Term blend) {
  const Term term = value(phi);
  entries_[term.node].blend = blend;
}

std::optional<Term> Terms::blend_of(Value phi) const {
  const Entry* entry = find(phi);
  return entry == nullptr ? std::nullopt : entry->blend;
}

bool Terms::is_paid(Value phi) const {
  const Entry* entry = find(phi);
  return entry != nullptr && entry->is_paid;
}

std::vector<uint32_t> Terms::unpaid_nodes(Term term) const {
  std::vector<bool> seen(size());
  std::vector<uint32_t> nodes;
  const auto add = [&](Term part) {
    if (!entries_[part.node].is_paid && !seen[part.node]) {
      seen[part.node] = true;
      nodes.push_back(part.node);
    }
  };
  add(term);
  for (size_t done = 0; done < nodes.size();) {
    const Entry& entry = entries_[nodes[done++]];
    std::ranges::for_each(entry.node.parts, add);
    add(entry.blend.value_or(always));
  }
  return nodes;
}

Cost Terms::cost(Term term) const {
  Cost cost;
  for (const uint32_t node : unpaid_nodes(term)) {
    cost.selects += entries_[node].node.kind == TermKind::choice ? 1 : 0;
    cost.mask_operations += entries_[node].node.kind == TermKind::both ? 1 : 0;
  }
  return cost;
}

Cost Terms::pay(Term term) {
  const Cost added = cost(term);
  for (const uint32_t node : unpaid_nodes(term)) {
    entries_[node].is_paid = true;
  }
  return added;
}

std::string Terms::print(Term term) const {
  // A formula may be exponentially longer than its graph.
  int room = 200;
  const std::function<std::string(Term)> spell = [&](Term part) -> std::string {
    const auto [kind, number, parts] = (*this)[part];
    const char* sign = part.negated ? "~" : "";
    if (--room < 0) {
      return "...";
    }
    if (kind == TermKind::constant) {
      return part.negated ? "false" : "true";
    }
    if (kind == TermKind::value) {
      return text(sign, '%', number);
    }
    const bool is_union = kind == TermKind::both && part.negated;
    const std::string first = spell(parts[0].negated_if(is_union));
    if (kind == TermKind::match) {
      return text('(', first, part.negated ? " != " : " == ", number, ')');
    }
    const std::string second = spell(parts[1].negated_if(is_union));
    return kind == TermKind::both
               ? text('(', first, is_union ? " | " : " & ", second, ')')
               : text(sign, '(', first, " ? ", second, " : ", spell(parts[2]), ')');
  };
  return spell(term);
}

} // namespace sennit::vectorize
