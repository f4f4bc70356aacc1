// Finds the values that may differ between lanes. All others are uniform, and stay scalar.
//
// A value varies if an operand does, if it is loaded where only some lanes are on, or if it
// arrives by paths that the lanes do not agree on.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::vectorize {

class Uniformity {
public:
  /// `varying_parameters` has an entry for each parameter of `function`. `varying_mask` says
  /// whether some lanes may be off from the start.
  Uniformity(const kernel::Function& function, const std::vector<bool>& varying_parameters,
             bool varying_mask, int lanes);

  bool varies(kernel::Value value) const { return varying_[value.id]; }

private:
  bool any_varies(const std::vector<kernel::Value>& values) const;
  /// Returns whether that is news.
  bool mark(kernel::Value value, bool varying);
  void visit_region(const kernel::Region& region, bool varying_mask);
  void visit(const kernel::Instruction& instruction, bool varying_mask, bool divergent_join);
  void visit_loop(const kernel::Instruction& loop, bool varying_mask);
  void visit_if_else(const kernel::Instruction& if_else, bool varying_mask);

  std::vector<bool> varying_;
  int lanes_;
};

} // namespace sennit::vectorize
