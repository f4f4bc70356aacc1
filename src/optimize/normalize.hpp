// Recognizes a layer normalization that an exporter has spelled out.
//
//   d = x - mean(x); d / sqrt(mean(d * d) + epsilon)   becomes   normalize(x)
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> recognize_normalize(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
