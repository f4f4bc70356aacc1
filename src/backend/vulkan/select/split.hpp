// Divides a step whose tensors are larger than one buffer binding can be.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::vulkan {

/// A step or some of it. The shapes are those of the step's storages, and not the node's.
struct Part {
  graph::Node node;
  memory::Step step;
};

/// Each way to make the part's result as two halves, which read no more than they need.
std::vector<std::array<Part, 2>> find_halves(const Part& part);

} // namespace sennit::vulkan
