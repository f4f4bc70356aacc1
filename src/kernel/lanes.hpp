// The meaning of each operation that treats lanes alike, as a typed loop over arrays. The
// interpreter runs these loops over many elements, and constant folding over one.
#pragma once

#include "kernel/ir.hpp"

#include <span>

namespace sennit::kernel {

/// Computes `count` results. They may not overlap an operand. Spare operands are ignored.
using LaneLoop = void (*)(std::byte* result, const std::byte* a, const std::byte* b,
                          const std::byte* c, size_t count);

/// For `add` to `convert`. `operand` is the element type of the last operand.
LaneLoop lane_loop(Op op, ElementType operand, ElementType result);

/// For `dot`, by the element types of its factors. Null if there is no such product.
LaneLoop dot_loop(ElementType a, ElementType b);
LaneLoop saturating_dot_loop();

/// One lane of `add` to `convert`, with denormals kept.
Scalar fold(Op op, ElementType result, std::span<const Scalar> operands);

} // namespace sennit::kernel
