// Compressed weights in terms of the other primitives.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// The f32 values of the codes that lie in bytes along an axis.
NodeId unpack(Builder& builder, NodeId bytes, size_t axis, Code code);

/// The product with weights of f32. This defines the primitive.
NodeId spell_out(Builder& builder, const CompressedProduct& product, const NodeIds& operands);

// The rounding of `CompressedProduct::rounds_input`.

/// The rows with each block rounded.
NodeId round_blocks(Builder& builder, NodeId rows, int64_t block);
/// As an i32, which orders magnitudes as floats do and puts NaN on top.
kernel::Expr magnitude_bits(kernel::Expr x);
/// The size of a step, from the largest such i32 of a block.
kernel::Expr step_for(kernel::Expr largest);
/// The nearest number of steps, as an i32.
kernel::Expr count_steps(kernel::Expr x, kernel::Expr step);

} // namespace sennit::graph
