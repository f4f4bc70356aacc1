// Takes the division out of quantizing to 8 bits, where it costs more than all else together:
//
//   round(x / scale)   becomes   round(x * high + x * low), with high + low = 1 / scale
//
// It does so only after checking that both agree around every tie within range, so no result
// changes. The back end must round a multiply-add once.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> cheapen_rounding(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
