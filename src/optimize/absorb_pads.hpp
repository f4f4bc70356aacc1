// Moves zero padding of rows and columns into the window of the convolution that reads it.
//
//   convolution(concat(zeros, x, zeros))   becomes   convolution(x), with larger pads
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> absorb_pads(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
