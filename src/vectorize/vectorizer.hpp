// Emits a planned function for all lanes. Private to this folder.
//
// The builder widens whatever meets a vector, so only values that a loop or an if hands on have to
// be widened here, as `Uniformity` foretells.
#pragma once

#include "kernel/bindings.hpp"
#include "vectorize/memory.hpp"
#include "vectorize/uniformity.hpp"

namespace sennit::vectorize {

class Vectorizer {
public:
  Vectorizer(kernel::Builder& builder, const Predication& predication, int lanes);

  Exprs run(const Exprs& arguments, LaneMask mask);

private:
  class Flattener;

  // In flatten.cpp.
  /// Returns the values of the plan's `yielded`.
  Exprs flatten(const kernel::Region& region, const Exprs& arguments, LaneMask mask);
  /// Likewise, but stores may still be held back.
  Exprs flatten_round(const kernel::Region& region, const Exprs& arguments, LaneMask mask);

  // In vectorizer.cpp.
  void emit_block(const kernel::Block& block, LaneMask mask);
  Exprs emit(const kernel::Instruction& instruction, const Exprs& operands, LaneMask mask);
  /// A subgroup operation, with the lanes as the subgroup.
  Exprs emit_across_lanes(const kernel::Instruction& instruction, const Exprs& operands,
                          LaneMask mask) const;
  Exprs emit_access(const kernel::Instruction& instruction, const Exprs& operands, LaneMask mask);
  Exprs emit_if_else(const kernel::Instruction& if_else, Expr condition, LaneMask mask);
  /// Runs `body` only if a lane is on. Its results are like `values`, and otherwise zero.
  Exprs if_any(LaneMask mask, std::span<const kernel::Value> values,
               const std::function<Exprs(LaneMask)>& body);
  /// `exprs`, splat where the matching one of `values` varies.
  Exprs widened(Exprs exprs, std::span<const kernel::Value> values) const;
  Exprs zeros_like(std::span<const kernel::Value> values) const;

  // In loops.cpp.
  Exprs emit_loop(const kernel::Instruction& loop, const Exprs& operands, LaneMask mask);
  Exprs emit_repeat(const kernel::Instruction& repeat, Exprs initial, LaneMask mask);
  /// By carried value: what each round adds to it, if that is the same number for all lanes.
  Exprs find_steps(const kernel::Instruction& repeat) const;
  bool is_search(const kernel::Instruction& repeat, const Exprs& steps) const;
  Exprs emit_search(const kernel::Instruction& repeat, const Exprs& initial, const Exprs& steps);

  kernel::Builder& builder_;
  const kernel::Function& function_;
  const Predication& predication_;
  const Options& options_;
  int lanes_;
  Uniformity uniformity_;
  kernel::Bindings bindings_;
  Stores stores_;
};

} // namespace sennit::vectorize
