// What a step is called in reports.
#pragma once

#include "graph/graph.hpp"

namespace sennit::codegen {

/// Such as "convolution 3x3/2" or "reduce sum". A back end adds its algorithm.
std::string kind_of(const graph::Node& node);

} // namespace sennit::codegen
