// Compares compiled code with the plain evaluator.
#pragma once

#include "compile/trace.hpp"

namespace sennit::api {

/// Compiles a graph and runs it once, in working memory that is full of NaNs.
std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs);

/// For the graph of a whole model.
CheckReport check(Compiler& compiler, const graph::Graph& graph, const std::vector<Tensor>& inputs,
                  double tolerance);
/// Compares each stage on the inputs that the run gave it, since the least difference can change
/// the sizes and the course of all that follows. Each output has the worst error of any stage.
CheckReport check(Compiler& compiler, const Trace& trace, double tolerance);

} // namespace sennit::api
