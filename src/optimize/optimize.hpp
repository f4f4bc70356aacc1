// The graph passes, in order.
#pragma once

#include "graph/builder.hpp"

#include <optional>
#include <span>

namespace sennit::optimize {

struct Pass {
  /// What `--disable` takes.
  std::string_view name;
  /// Gives nothing if it finds nothing to change.
  std::optional<graph::Graph> (*run)(const graph::Graph& graph, graph::FoldCache* cache);
};

std::span<const Pass> passes();

} // namespace sennit::optimize
