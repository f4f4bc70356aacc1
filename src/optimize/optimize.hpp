// The graph passes, in order.
#pragma once

#include "graph/builder.hpp"
#include "graph/capabilities.hpp"

#include <optional>
#include <span>

namespace sennit::optimize {

struct Pass {
  /// What `--disable` takes.
  std::string_view name;
  /// Gives nothing if it finds nothing to change.
  std::optional<graph::Graph> (*run)(const graph::Graph& graph, graph::Folder& folder);
  /// What the back end must be able to do, if anything.
  bool graph::Capabilities::* needs = nullptr;
};

/// For a graph with control flow, before it is cut into stages.
std::span<const Pass> control_passes();
/// For each stage.
std::span<const Pass> stage_passes();

} // namespace sennit::optimize
