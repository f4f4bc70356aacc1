// Keeps feature maps in 16 bits, for a back end whose loads and stores convert. Their tensors stay
// f32. Either function comes between placement and the arena.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::memory {

/// Makes f16 roots of the arena's f32 roots that a convolution or a matrix product multiplies or
/// writes. It leaves alone sums that stand for integers, what a shader sees as bytes, and what a
/// softmax reads, whose masks are huge.
void store_in_f16(const graph::Graph& graph, Schedule& schedule);

/// Makes bf16 roots of those that attention or a product with constant weights multiplies, be that
/// after pooling. With so few digits left, a root stays f32 if it is read on the way to integers,
/// or by any step but a product, attention, a pool, a resize or a reduction.
void store_in_bf16(const graph::Graph& graph, Schedule& schedule);

} // namespace sennit::memory
