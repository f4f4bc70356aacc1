// One run of a model, from stage to stage.
#pragma once

#include "compile/trace.hpp"
#include "compile/workspace.hpp"

namespace sennit::api {

class StageRunner final : public import::Machine {
public:
  /// `trace` may be null. Unless `may_evaluate`, every stage that computes gets machine code.
  StageRunner(StageCache& cache, Workspace& workspace, bool may_evaluate, Trace* trace)
      : cache_(cache), workspace_(workspace), may_evaluate_(may_evaluate), trace_(trace) {}

  Tensors run(const Routine& routine, Tensors inputs) override;
  /// Likewise, with the routine's first stage at hand.
  Tensors run_from(SharedStage stage, const Routine& routine, Tensors inputs);

private:
  SharedStage find(const Routine& routine, const Tensors& inputs);
  Tensors run_graph(const SharedStage& stage, const Routine& routine, const Tensors& inputs);
  /// Returns the inputs of the next stage.
  Tensors hand_over(const SharedStage& stage, Tensors inputs, Tensors outputs);
  Tensors run_call(const SharedStage& stage, const import::HostCall& call, const Tensors& operands);

  StageCache& cache_;
  Workspace& workspace_;
  bool may_evaluate_;
  Trace* trace_;
  /// Whether that was so after any stage of this run.
  bool sizes_vary_ = false;
};

} // namespace sennit::api
