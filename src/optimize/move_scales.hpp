// Moves a constant factor that cannot fuse with its producer from an operand of a matrix product
// to the result, where it joins the epilogue.
//
//   product(slice(x) * a, transpose(slice(x) * b))   becomes   product(...) * (a * b)
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> move_scales(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
