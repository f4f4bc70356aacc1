// Says what became of each concat and split.
#pragma once

#include "memory/assignment.hpp"
#include "memory/schedule.hpp"

namespace sennit::memory {

/// Fills in the `placements` of a schedule whose steps are final.
/// `obstacles` tells why each concat without a region has none.
void report_placement(const graph::Graph& graph, const std::vector<std::vector<ConcatPart>>& parts,
                      const Assignments& assignments,
                      const std::map<graph::NodeId, std::string>& obstacles, Schedule& schedule);

/// What the steps store more than once.
int64_t duplicated_bytes(const Schedule& schedule);

} // namespace sennit::memory
