// Groups the nodes that Sennit can run into few subgraphs, none of which waits for itself.
#pragma once

#include "values.hpp"

#include <functional>

namespace sennit::provider {

/// `nodes` are in topological order, and so is each group. No path leaves a group and returns to
/// it.
std::vector<Nodes> partition(const Nodes& nodes,
                             const std::function<bool(const Ort::ConstNode&)>& is_wanted);

} // namespace sennit::provider
