// Fuses maps into each other, and into the operators around them.
//
// Maps whose values nothing else reads are inlined into one element function. That becomes the
// epilogue of the operator that feeds it, or failing that the prologue of the one that reads it:
//
//   add(silu(add(convolution(x, w), bias)), y)   becomes   convolution(x, w) then f(_, bias, y)
//
// Where a quantized value lies between two operators, the maps divide there, so that it is what
// gets stored.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> fuse(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
