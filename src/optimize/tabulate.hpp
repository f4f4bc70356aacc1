// Shortens the element code of quantized models.
//
// Whatever leads from one 8-bit value to another, and depends on nothing else, becomes a table:
//
//   quantize(x * quantize(sigmoid(x))) with x = dequantize(q)   becomes   lookup(q)
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> tabulate(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
