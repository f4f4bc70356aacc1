// Describes a compiled plan in the public API's terms.
#pragma once

#include "backend/backend.hpp"

namespace sennit::pipeline {

Explanation explain(const graph::Graph& graph, const memory::Schedule& schedule,
                    const backend::Compilation& compilation, const std::string& target);

/// All the nodes of a stage that the evaluator runs, as one step.
Explanation explain_evaluated(const graph::Graph& graph);

} // namespace sennit::pipeline
