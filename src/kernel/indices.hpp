// Arithmetic on indices, which lowerings and kernel generators share.
#pragma once

#include "kernel/builder.hpp"

#include <functional>

namespace sennit::kernel {

/// For numbers that are not negative, and cheaper than the signed operations.
Expr unsigned_divide(Expr dividend, Expr divisor);
Expr unsigned_remainder(Expr dividend, Expr divisor);

/// The nearest position within `extent`, which is not 0.
Expr clamped(Expr position, Expr extent);
/// A negative index counts from the end.
Expr wrapped(Expr index, Expr extent);

/// Gives the quotient and the remainder.
using Division = std::function<std::pair<Expr, Expr>(Expr number, Size extent)>;

/// From a row-major position, which is not negative, to its coordinates. An axis of extent 1 costs
/// nothing, and neither does the outermost.
Exprs delinearize(Expr number, const Sizes& extents, const Division& divide);
/// With the extents as constants of the code.
Exprs delinearize(Expr number, const Sizes& extents);

} // namespace sennit::kernel
