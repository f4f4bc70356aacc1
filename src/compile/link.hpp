// From graphs to the runtime's terms.
#pragma once

#include "graph/body.hpp"
#include "runtime/program.hpp"

namespace sennit::pipeline {

/// Makes each entropy node a further input, and each check a further output.
runtime::HiddenOperands expose_hidden_operands(graph::Graph& graph,
                                               runtime::KeySequences& sequences);

/// Makes each size list and each iota a further input. It follows the passes, which look at them.
void expose_size_lists(graph::Graph& graph, runtime::HiddenOperands& hidden);

using MakeStage = std::function<runtime::SharedStage(const graph::Body& stage)>;
using MakeCallee = std::function<runtime::Callee(const graph::SharedBody& body)>;

/// For a graph that has been cut into stages.
runtime::Program link(const graph::Graph& graph, const MakeStage& make_stage,
                      const MakeCallee& make_callee);

} // namespace sennit::pipeline
