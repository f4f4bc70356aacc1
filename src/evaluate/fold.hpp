// Constant folding. A view shares its operand's storage where it can, and a map computes repeated
// elements once. New storage is identified by the recipe that made it.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// Keeps nothing. See `FoldCache` for one that keeps what was costly.
Folder& uncached_folder();

} // namespace sennit::graph
