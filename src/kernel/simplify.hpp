// The rewrites that the builder applies to each operation as it is appended. All are exact: none
// changes a bit of any result.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

/// The value of `op`, from `add` to `convert`, on `operands`, whose types fit it already.
Expr simplify(Builder& builder, Op op, Type result, std::span<const Expr> operands);

} // namespace sennit::kernel
