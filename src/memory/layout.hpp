// The order in which each tensor's axes would best lie in memory, before any placement.
#pragma once

#include "graph/graph.hpp"

#include <optional>

namespace sennit::memory {

inline constexpr int64_t block_channels = 16;

/// For each node, its axes from the outermost to the innermost. Convolutions and pools make
/// channels-last maps, and the other operators keep the order that their operand has, so that
/// kernels read and write whole vectors.
std::vector<Axes> preferred_orders(const graph::Graph& graph);

/// The blocked16 view of a feature map that `order` would lay out channels-last, if its channels
/// fill whole blocks.
std::optional<View> blocked_view(const Sizes& shape, const Axes& order);

/// "channels-last", "blocked16", "row-major" or the order of the axes, such as "axes 0,2,1".
std::string describe_layout(const View& view);

} // namespace sennit::memory
