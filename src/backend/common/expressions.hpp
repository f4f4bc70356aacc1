// Pieces of kernel code that the generators of every back end write alike.
#pragma once

#include "base/lists.hpp"
#include "graph/graph.hpp"
#include "kernel/builder.hpp"
#include "kernel/indices.hpp"

namespace sennit::backend {

using kernel::Expr;
using kernel::Exprs;
using kernel::Operand;

/// A `Factor` in code. The outermost digit of an axis needs no extent.
struct Digit {
  Expr extent;
  Expr stride;
};

/// Adds to `offset`, which may be none, how far `coordinate` leads along an axis of these digits.
Expr displaced(Expr offset, Expr coordinate, const std::vector<Digit>& digits);

Expr combine(graph::Reducer reducer, Expr so_far, Expr next);

} // namespace sennit::backend
