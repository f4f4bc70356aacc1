// Compares compiled code with the plain evaluator.
#pragma once

#include "compile/compiler.hpp"

namespace sennit::pipeline {

/// Compiles a graph and runs it once, in working memory that is full of NaNs.
std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs);

/// A model with several stages has each compared on the inputs that the run gave it, since the
/// least difference can change the sizes and the course of all that follows. Each output then has
/// the worst error of any stage.
CheckReport check(Compiler& compiler, const std::vector<Tensor>& inputs, double tolerance);

} // namespace sennit::pipeline
