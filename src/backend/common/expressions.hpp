// Pieces of kernel code that the generators of every back end write alike.
#pragma once

#include "graph/graph.hpp"
#include "kernel/builder.hpp"

namespace sennit::codegen {

using kernel::Expr;
using kernel::Exprs;
using kernel::Operand;

/// For numbers that are not negative, and cheaper than the signed operations.
Expr unsigned_divide(Expr dividend, Expr divisor);
Expr unsigned_remainder(Expr dividend, Expr divisor);

/// A `Factor` in code. The outermost digit of an axis needs no extent.
struct Digit {
  Expr extent;
  Expr stride;
};

/// Adds to `offset`, which may be none, how far `coordinate` leads along an axis of these digits.
Expr displaced(Expr offset, Expr coordinate, const std::vector<Digit>& digits);

/// `at` with more coordinates after it.
Exprs extended(Exprs at, const Exprs& more);

Expr combine(graph::Reducer reducer, Expr so_far, Expr next);

} // namespace sennit::codegen
