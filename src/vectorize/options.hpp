// What the vectorizer may do, and what it tells of its work.
#pragma once

#include <string>
#include <vector>

namespace sennit::vectorize {

/// Calls add to it.
struct Report {
  /// What it takes to choose between the values of phis. Negations are free, and so are the masks
  /// that memory accesses and loops need anyway.
  int selects = 0;
  int mask_operations = 0;
  bool wants_text = true;
  /// Each function as it was, the masks of its blends, and what it became.
  std::string text;
};

struct Options {
  /// Blend by post-dominance frontiers, and through nested phis, rather than by edge masks.
  /// Without this there are no diagrams either.
  bool simplify_blends = true;
  /// Also try each phi as a decision diagram, and keep that if it is cheaper.
  bool decision_diagram = true;
  /// Jump over costly code that no lane needs.
  bool skip_arms = true;
  /// The positions of the arguments that are buffers to which nothing writes during the call.
  /// Stores may be put off past loads from those, until they fill a vector.
  std::vector<size_t> read_only;
  /// May be null. For one thread at a time.
  Report* report = nullptr;
};

} // namespace sennit::vectorize
