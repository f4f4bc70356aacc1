// Compares compiled code with the plain evaluator.
#pragma once

#include "api/compiler.hpp"

namespace sennit::api {

/// Compiles a graph and runs it once, in working memory that is full of NaNs.
std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs);

CheckReport check(Compiler& compiler, const std::vector<Tensor>& inputs, double tolerance);

} // namespace sennit::api
