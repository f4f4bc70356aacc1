// Recognizes vectors of integers whose lanes lie at fixed distances from each other.
//
// `convert((x + lane_index) * 3 + 1, i64)` is the scalar `convert(3 x + 1)` plus 0, 3, 6, ..., but
// only if nothing wraps around between the first lane and the last. So a pattern comes with a
// scalar condition, for the code to test. That also lets it guess that a clamp changes no lane, or
// that a division gives all lanes one quotient.
#pragma once

#include "vectorize/lane_mask.hpp"

namespace sennit::vectorize {

struct LanePattern {
  /// The first lane.
  Expr base;
  /// What each lane adds to that, wrapping around.
  std::vector<int64_t> offsets;
  Expr holds;

  int64_t lowest() const;
  int64_t highest() const;
  /// None unless the offsets are its multiples in order.
  std::optional<int64_t> stride() const;
};

/// Goes by how `integers` was computed, and emits scalar code.
std::optional<LanePattern> find_pattern(Expr integers);

/// A scalar that is true only if all lanes of `mask` are. It is computed from patterns where it
/// can be, and is false where those do not hold.
Expr surely_all(Expr mask);

} // namespace sennit::vectorize
