// Keeps feature maps in f16, for a back end whose loads and stores convert.
#pragma once

#include "graph/graph.hpp"
#include "plan/schedule.hpp"

namespace sennit::memory {

/// Makes f16 roots of the arena's f32 roots that a convolution or a matrix product multiplies or
/// writes. Their tensors stay f32. It leaves alone sums that stand for integers, what a shader sees
/// as bytes, and what a softmax reads, whose masks are huge. Comes between placement and the arena.
void store_in_f16(const graph::Graph& graph, plan::Schedule& schedule);

} // namespace sennit::memory
