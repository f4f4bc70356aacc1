// Finds an order in which the nodes of a file can run.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace sennit::import {

struct DependentNode {
  std::string_view name;
  /// The positions of the nodes whose results it reads.
  std::vector<size_t> producers;
};

/// The positions of `nodes`, each after its producers. Nodes that are in order already keep it.
/// Throws an invalid-input error for a cycle.
std::vector<size_t> dependency_order(const std::vector<DependentNode>& nodes);

} // namespace sennit::import
