// Finds the values that may differ between lanes. All others are uniform, and stay scalar.
//
// A value varies if an operand does, and a phi if anything in its blend does. What a loop carries
// may be uniform although the lanes leave it at different times; its results then vary. A ballot is
// uniform, and so is a shuffle from one lane.
#pragma once

#include "vectorize/predication.hpp"

namespace sennit::vectorize {

class Uniformity {
public:
  /// With one lane nothing ever varies.
  Uniformity(const Predication& predication, int lanes);

  /// Takes `values` to vary, and finds what follows from that in `region`.
  void spread(const std::vector<kernel::Value>& values, const kernel::Region& region);

  bool varies(kernel::Value value) const { return varying_[value.id]; }
  bool varies(Term term) const;
  bool any_varies(std::span<const kernel::Value> values) const;
  /// Whether lanes may leave a `loop` or a `repeat` at different times.
  bool diverges(const kernel::Instruction& loop) const;

private:
  /// Returns whether that is news.
  bool mark(kernel::Value value, bool varying);
  void visit(const kernel::Region& region);
  void visit(const kernel::Instruction& instruction);
  void visit_loop(const kernel::Instruction& loop);

  const Predication* predication_;
  bool has_lanes_;
  std::vector<bool> varying_;
};

} // namespace sennit::vectorize
