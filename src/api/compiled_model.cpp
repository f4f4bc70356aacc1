// Running a model on whatever shapes and values come.
#include "api/state.hpp"
#include "base/stop.hpp"
#include "compile/check.hpp"
#include "compile/context.hpp"
#include "compile/stage_runner.hpp"
#include "compile/strided_inputs.hpp"
#include "compile/validate.hpp"

#include <algorithm>

namespace sennit {
namespace {

using api::Effort;
using api::Tensors;

bool is_left_out(const Tensor& output) {
  return output.data() == nullptr && output.type() == Tensor().type();
}

} // namespace

struct [[gnu::visibility("hidden")]] CompiledModel::State {
  std::shared_ptr<api::Compiler> compiler;
  api::Routine entry;
  api::StageCache stages;
  api::WorkspacePool workspaces;
  api::InputViewer viewer;

  explicit State(std::shared_ptr<api::Compiler> shared)
      : compiler(std::move(shared)), entry(compiler->entry()), stages(*compiler) {}

  /// Runs `action` with the options in force, and has its failures name the model.
  template <typename Action>
  auto guarded(const RunOptions& options, const Action& action) const {
    const StopScope scope(options);
    return api::for_model(compiler->name(), action);
  }

  Tensors run_stages(const api::SharedStage& first, const api::Routine& routine,
                     std::span<const Tensor> inputs, api::Trace* trace) {
    api::WorkspacePool::Loan loan = workspaces.borrow();
    api::StageRunner runner(stages, loan.front(), compiler->may_evaluate(), trace);
    Tensors results = runner.run_from(first, routine, {inputs.begin(), inputs.end()});
    workspaces.give_back(std::move(loan));
    return results;
  }

  api::Trace trace(std::span<const Tensor> inputs) {
    api::Trace trace;
    run_stages(stages.find(entry, inputs, Effort::every_stage), entry, inputs, &trace);
    return trace;
  }

  void run_single_stage(const api::SharedStage& stage, std::span<const Tensor> inputs,
                        std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    const std::vector<TensorType>& types = stage->compiled.outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_left_out(outputs[i])) {
        outputs[i] = Tensor(types[i]);
      }
    }
    api::validate_outputs(compiler->info(), types, footprints, outputs);
    api::WorkspacePool::Loan loan = workspaces.borrow();
    loan.front().runner_for(stage).run(inputs, outputs);
    workspaces.give_back(std::move(loan));
  }

  /// `footprints` are the memory that the inputs take, which no output may share.
  void run(const api::Routine& routine, std::span<const Tensor> inputs,
           std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    const ModelInfo& info = compiler->info();
    require(outputs.size() == info.outputs.size(), "expected ", info.outputs.size(),
            " outputs, but got ", outputs.size());
    const api::SharedStage first = stages.find(routine, inputs, Effort::every_stage);
    if (!first->handover) {
      run_single_stage(first, inputs, footprints, outputs);
      return;
    }
    const Tensors results = run_stages(first, routine, inputs, nullptr);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = is_left_out(outputs[i]) ? results[i] : outputs[i];
    }
    api::validate_outputs(info, api::types_of(results), footprints, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].data() != results[i].data()) {
        std::copy_n(results[i].data(), results[i].bytes(), outputs[i].data());
      }
    }
  }
};

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options)
    : CompiledModel(model, options, api::make_backend(options)) {}

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options,
                             std::unique_ptr<api::Backend> backend)
    : state_(std::make_shared<State>(std::make_shared<api::Compiler>(
          model.state_->source, model.state_->name, options, std::move(backend)))) {}

const ModelInfo& CompiledModel::info() const {
  return state_->compiler->info();
}

int CompiledModel::threads() const {
  return state_->compiler->threads();
}

std::vector<std::string> CompiledModel::notices() const {
  return state_->compiler->notices();
}

CompileStatistics CompiledModel::statistics() const {
  return state_->compiler->statistics();
}

Plan CompiledModel::prepare(const std::vector<Shape>& shapes, const RunOptions& options) const {
  api::validate_input_count(info(), shapes.size());
  std::vector<TensorType> types;
  for (size_t i = 0; i < shapes.size(); ++i) {
    types.push_back({info().inputs[i].element, shapes[i]});
  }
  return prepare_for(types, options);
}

Plan CompiledModel::prepare_for(const std::vector<TensorType>& inputs,
                                const RunOptions& options) const {
  return state_->guarded(options, [&] {
    api::validate_inputs(info(), inputs);
    return Plan(std::make_shared<Plan::State>(
        state_->compiler, inputs, state_->stages.find(state_->entry, inputs, Effort::every_stage)));
  });
}

std::vector<Tensor> CompiledModel::run(const std::vector<Tensor>& inputs,
                                       const RunOptions& options) const {
  std::vector<Tensor> outputs(info().outputs.size());
  run_into(inputs, outputs, options);
  return outputs;
}

void CompiledModel::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                             const RunOptions& options) const {
  state_->guarded(options, [&] { state_->run(state_->entry, inputs, inputs, outputs); });
}

void CompiledModel::run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs,
                                const RunOptions& options) const {
  state_->guarded(options, [&] {
    const api::ViewedInputs viewed =
        state_->viewer.view(state_->entry, inputs, state_->compiler->may_view_inputs());
    state_->run(viewed.entry, viewed.parents, viewed.footprints, outputs);
  });
}

RunReport CompiledModel::profile(const std::vector<Tensor>& inputs,
                                 const RunOptions& options) const {
  return state_->guarded(options, [&] {
    RunReport report = state_->trace(inputs).report();
    report.explanation.target = state_->compiler->target_name();
    return report;
  });
}

std::string CompiledModel::dump(const std::vector<Tensor>& inputs, const std::string& stage,
                                const RunOptions& options) const {
  api::require_one_of("stage", stage, stage_names());
  return state_->guarded(
      options, [&] { return api::dump(*state_->compiler, state_->trace(inputs), stage); });
}

CheckReport CompiledModel::check(const std::vector<Tensor>& inputs, double tolerance,
                                 const RunOptions& options) const {
  // Against NaN, every error would pass.
  require(tolerance >= 0, "the tolerance must be 0 or more, not ", tolerance);
  api::Compiler& compiler = *state_->compiler;
  return state_->guarded(options, [&] {
    const api::LoweredStage first =
        api::lower_stage(compiler, state_->entry, api::types_of(inputs), inputs);
    return first.handover ? api::check(compiler, state_->trace(inputs), tolerance)
                          : api::check(compiler, first.graph, inputs, tolerance);
  });
}

} // namespace sennit
