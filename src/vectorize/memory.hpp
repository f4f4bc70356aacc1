// Loads and stores for all lanes at once.
//
// Gathers and scatters are slow, and on most targets so are masks. An index with a lane pattern
// thus gets a fast path, taken when the pattern holds and every lane is on:
//
//   a[i]                       one load or store
//   a[3 * i], a[i / 2]         loads of all that lies between the lanes, and a shuffle
//   a[3 * i + c] = ..., for each c in turn       a shuffle and one store
//
// What lies between two elements that lanes read is in bounds too. No element is written that the
// scalar code would not write.
#pragma once

#include "vectorize/lane_pattern.hpp"

namespace sennit::vectorize {

/// Lane 0 of each value, then lane 1 of each, and so on.
Expr interleave(Exprs values);

struct Access {
  Expr buffer;
  Expr index;
  /// The lanes that reach the instruction.
  LaneMask reached;
  /// Its own mask. A load gives zero where that is off.
  Expr mask;

  LaneMask active() const { return reached.where(mask); }
};

/// `is_checked` says that the access's own mask keeps it in bounds.
Expr emit_load(const Access& access, bool is_checked);

/// For a buffer in which every lane has elements of its own: the index is yet to be spread.
Expr emit_private_load(const Access& access, int lanes);
void emit_private_store(const Access& access, Expr value, int lanes);
Expr private_index(Expr index, int lanes);

/// Holds back strided stores, in the hope that the next ones fill their gaps.
class Stores {
public:
  void add(const Access& access, Expr value);
  /// Must come before anything that might see the stores, and before the builder's block ends.
  void flush();

private:
  struct Store {
    Access access;
    Expr value;
    LanePattern pattern;
    /// How far it seems to lie from the first.
    int64_t distance = 0;
  };

  std::optional<int64_t> place_among_pending(const Store& store) const;
  void emit_interleaved();

  std::vector<Store> pending_;
};

} // namespace sennit::vectorize
