// Masks and blends as formulas over the values of the scalar function.
//
// Several ways to blend a phi are written down and priced before any code is emitted. Equal terms
// are one node, so what two of them share is paid for once. Negation is free, as a select can swap
// its sides and most targets have an and-not.
#pragma once

#include "kernel/ir.hpp"

#include <array>
#include <functional>
#include <map>
#include <optional>

namespace sennit::vectorize {

struct Term {
  uint32_t node = 0;
  bool negated = false;

  Term operator~() const { return {node, !negated}; }
  Term negated_if(bool condition) const { return {node, negated != condition}; }
  auto operator<=>(const Term&) const = default;
};

inline constexpr Term always{0};
inline constexpr Term never{0, true};
/// What a lane gets whose value nobody will see.
inline constexpr Term anything{1};

enum class TermKind : std::uint8_t {
  constant, ///< The three above.
  value,    ///< The value whose id is `number`.
  match,    ///< (selector): whether it equals `number`.
  both,     ///< (mask, mask)
  choice,   ///< (mask, if true, if false)
  provided, ///< (condition, value): anything where the condition fails.
};

struct Node {
  TermKind kind = TermKind::constant;
  int64_t number = 0;
  /// Spare ones are `always`.
  std::array<Term, 3> parts{};

  kernel::Value value() const { return {static_cast<uint32_t>(number)}; }
  auto operator<=>(const Node&) const = default;
};

struct Cost {
  int selects = 0;
  int mask_operations = 0;

  /// No target selects faster than it combines masks, which settles a tie.
  bool operator<(const Cost& other) const {
    return std::pair(selects + mask_operations, selects) <
           std::pair(other.selects + other.mask_operations, other.selects);
  }
};

class Terms {
public:
  Terms();

  Node operator[](Term term) const { return entries_[term.node].node; }
  size_t size() const { return entries_.size(); }

  Term value(kernel::Value value);
  Term match(Term selector, int64_t number);
  Term both(Term a, Term b);
  Term either(Term a, Term b) { return ~both(~a, ~b); }
  Term choice(Term mask, Term if_true, Term if_false);
  Term provided(Term condition, Term value);

  using Rewrite = std::function<std::optional<Term>(Term)>;
  /// Builds `term` anew. `before` may replace a node, whose parts are then not visited; `after` may
  /// replace what was built of the new parts.
  Term transform(Term term, const Rewrite& before, const Rewrite& after = {});
  /// Calls `enter` once for each node of `roots`, and goes on to its parts if that returns true.
  void visit(std::vector<Term> roots, const std::function<bool(Term)>& enter) const;

  /// Says that the value of a phi is computed as `blend`, so that using it costs as much. If the
  /// phi has been paid for already, the caller must pay for `blend`.
  void define(kernel::Value phi, Term blend);
  std::optional<Term> blend_of(kernel::Value phi) const;
  /// Of the nodes that have not been paid for.
  Cost cost(Term term) const;
  /// Commits to computing `term`, and returns what that adds.
  Cost pay(Term term);
  bool is_paid(kernel::Value phi) const;

  std::string print(Term term) const;

private:
  struct Entry {
    Node node;
    /// Of the longest chain of parts beneath it.
    int depth = 0;
    std::optional<Term> blend;
    bool is_paid = false;
  };

  Term intern(const Node& node);
  const Entry* find(kernel::Value value) const;
  std::optional<Term> absorb(Term a, Term b);
  std::optional<Term> resolve(Term a, Term b) const;
  std::vector<uint32_t> unpaid_nodes(Term term) const;

  std::vector<Entry> entries_;
  std::map<Node, uint32_t> numbers_;
};

} // namespace sennit::vectorize
