// The lanes for which some emitted code runs.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::vectorize {

using kernel::Expr;
using kernel::Exprs;

inline bool is_vector(Expr expr) {
  return expr.type().lanes > 1;
}

inline bool is_constant(Expr flags, bool value) {
  const std::optional<Scalar> known = flags.builder->constant_of(flags);
  return known && (known->bits != 0) == value;
}

inline Expr flag(kernel::Builder& builder, bool value) {
  return builder.as(kernel::condition_type, value);
}

/// `a & b`, with negations moved outwards, where a select can drop them.
inline Expr intersection(Expr a, Expr b) {
  const Expr not_a = a.builder->operand_of(a, kernel::Op::bit_not, 0);
  const Expr not_b = b.builder->operand_of(b, kernel::Op::bit_not, 0);
  return not_a && not_b ? ~(not_a | not_b) : a & b;
}

struct LaneMask {
  /// A scalar if the lanes agree.
  Expr lanes;
  /// Whether at least one is known to be on.
  bool is_inhabited = false;

  static LaneMask all(kernel::Builder& builder) { return {flag(builder, true), true}; }

  Expr any() const { return is_inhabited ? flag(*lanes.builder, true) : kernel::any(lanes); }
  /// For code that only runs if `any()` holds.
  LaneMask inhabited() const {
    return is_vector(lanes) ? LaneMask{lanes, true} : all(*lanes.builder);
  }
  LaneMask where(Expr condition) const {
    return is_constant(condition, true) ? *this : LaneMask{intersection(lanes, condition)};
  }
};

} // namespace sennit::vectorize
