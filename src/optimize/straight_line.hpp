// Rewriting element functions that have no branches, one value at a time.
#pragma once

#include "graph/graph.hpp"
#include "kernel/builder.hpp"

#include <optional>

namespace sennit::optimize {

/// Element functions that have branches are flattened only when a kernel is generated.
bool is_straight_line(const kernel::Function& function);

/// Inlines a straight-line function. Each value is replaced by what `rewrite` makes of it.
kernel::Expr inline_rewritten(kernel::Builder& builder, const kernel::Function& function,
                              const kernel::Exprs& arguments,
                              const std::function<kernel::Expr(kernel::Expr)>& rewrite);

/// Replaces the straight-line function of each map, prologue and epilogue. Gives nothing if
/// `rewrite` returns each as it is.
std::optional<graph::Graph> rewrite_straight_lines(
    const graph::Graph& graph,
    const std::function<kernel::SharedFunction(const kernel::SharedFunction&)>& rewrite);

/// None unless `expr` is the result of `op`. `expr` may be none.
kernel::Expr operand(kernel::Expr expr, kernel::Op op, size_t position);

/// A value as `rest op constant`. For any other, `rest` is the value itself and `constant` 0.
struct Split {
  kernel::Expr rest;
  double constant = 0;
};

Split split(kernel::Expr expr, kernel::Op op);

bool is_f32(kernel::Expr expr);

/// Added to an f32 below 2^22, this rounds it to a whole number, and leaves that in the low bits.
inline constexpr double to_low_bits = 0x1.8p23;

} // namespace sennit::optimize
