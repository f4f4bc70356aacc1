// Chooses the masks and blends of a whole function, from its shape alone.
#pragma once

#include "vectorize/masks.hpp"
#include "vectorize/options.hpp"

namespace sennit::vectorize {

// What it takes to run some code, in simple vector instructions.

/// From here on, a branch that all lanes agree on is better than computing both sides.
inline constexpr int weight_to_branch = 8;
/// From here on, it pays to test whether any lane needs the code, even if that is at times
/// mispredicted. Everything that needs a mask weighs this much.
inline constexpr int weight_to_skip = 32;

int weight_of(const kernel::Region& region);

/// A block together with those that it dominates.
struct Subtree {
  /// In rising order, without the join.
  std::vector<BlockId> arms;
  /// The child in which all of the block's lanes meet again.
  std::optional<BlockId> join;
  int weight = 0;
  /// Relative to the immediate dominator. Only for a weight worth a branch.
  Term mask = always;
  /// The phis of the block itself that something needs.
  std::vector<std::pair<kernel::Value, Term>> blends;
};

struct RegionPlan {
  Masks masks;
  /// By block.
  std::vector<Subtree> subtrees;
  /// For a `repeat`: whether to go on, the values for lanes that do, and then those for lanes that
  /// leave.
  std::vector<Term> yielded;
};

class Predication {
public:
  Predication(const kernel::Function& function, const Options& options);
  Predication(const Predication&) = delete;
  Predication& operator=(const Predication&) = delete;

  const kernel::Function& function() const { return function_; }
  const Options& options() const { return options_; }
  const Definitions& definitions() const { return definitions_; }
  const Terms& terms() const { return terms_; }
  const RegionPlan& operator[](const kernel::Region& region) const { return plans_.at(&region); }
  /// Of all blends, beyond the masks that blocks need anyway.
  Cost cost() const { return cost_; }
  /// A line for each blend.
  std::string print() const;

private:
  /// `nesting` counts the branches and loops around the region.
  void plan_region(const kernel::Region& region, bool repeats, int nesting);
  void plan_subtrees(const kernel::Region& region, RegionPlan& plan);
  void plan_exits(BlockId last, RegionPlan& plan);
  Term choose_blend(Masks& masks, Term phi);
  /// The cheapest of `best` and two forms of `diagram`.
  Term cheapest(Term best, std::optional<Term> diagram);
  void pay(Term blend);

  const kernel::Function& function_;
  const Options& options_;
  Definitions definitions_;
  Terms terms_;
  std::map<const kernel::Region*, RegionPlan> plans_;
  Cost cost_;
};

} // namespace sennit::vectorize
