// The operations by which the invocations of a subgroup see each other.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

/// A ballot is one i32.
inline constexpr int largest_subgroup = 32;

bool is_subgroup_operation(Op op);
/// Of the subgroup operations in `region`, which must agree. Absent if it has none.
std::optional<int> subgroup_size_of(const Region& region);

Expr subgroup_ballot(int size, Expr condition);
Expr subgroup_shuffle(int size, Expr value, Operand source);
void subgroup_barrier(int size, Builder& builder);

/// Whether a ballot has the bit of `invocation`.
inline Expr has_bit(Expr ballot, Operand invocation) {
  return not_equal((ballot >> invocation) & 1, 0);
}

} // namespace sennit::kernel
