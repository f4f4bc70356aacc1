// Finds the outputs that can grow in place, such as a cache of keys and values: see
// runtime/growth.hpp.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::memory {

/// If that output is a concat along an open axis, which starts with an input.
std::optional<runtime::Growth> find_growth(const graph::Graph& graph, size_t output);

/// Has the step that copies the input to the output run only without spare room. Returns false
/// unless that step is the input's only reader, since the input need not lie in row-major order.
bool skip_copy_of_input(Schedule& schedule, const runtime::Growth& growth, Size spare);

} // namespace sennit::memory
