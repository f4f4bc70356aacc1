// Describes a compiled plan in the public API's terms.
#pragma once

#include "backend/backend.hpp"
#include "base/replay.hpp"
#include "runtime/program.hpp"

#include <functional>

namespace sennit::pipeline {

/// What a trace knows about its open sizes.
struct SizeReport {
  std::vector<std::pair<OpenSizeReport, Formula>> sizes;
  std::shared_ptr<const Replay> replay;
};

struct CompiledStage {
  graph::Graph graph;
  memory::Schedule schedule;
  backend::Compilation compilation;
  std::string target;
};

/// Gives the explanation for a shape.
using Explainer = std::function<Explanation(const Valuation& sizes)>;

/// It keeps `stage` only if that has open sizes.
Explainer explain(CompiledStage stage, const std::shared_ptr<const SizeReport>& report);

/// What a saved model needs to explain the steps at any shape. The stage's tape must be in scope.
std::vector<runtime::StepSizes> step_sizes_of(const graph::Graph& graph,
                                              const memory::Schedule& schedule);

/// All the nodes of a stage that the evaluator runs, as one step.
Explainer explain_evaluated(const graph::Graph& graph,
                            const std::shared_ptr<const SizeReport>& report);

} // namespace sennit::pipeline
