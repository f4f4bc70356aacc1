// Compares compiled code with the plain evaluator.
#pragma once

#include "compile/compiler.hpp"
#include "compile/plan_cache.hpp"

namespace sennit::pipeline {

/// Compiles a graph and runs it once, in working memory that is full of NaNs.
std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs);

/// Keeps its plans, so a later shape checks a plan that was traced at an earlier one.
class Checker {
public:
  explicit Checker(Compiler& compiler) : compiler_(compiler), plans_(compiler, &observer_) {}

  /// It verifies the memory plans for this shape too. A model with several stages has each compared
  /// on the inputs that the run gave it, since the least difference can change the sizes and the
  /// course of all that follows. Each output then has the worst error of any stage.
  CheckReport check(const std::vector<Tensor>& inputs, double tolerance);

private:
  Compiler& compiler_;
  Observer observer_;
  PlanCache plans_;
};

} // namespace sennit::pipeline
