// Running a model on whatever shapes and values come.
#include "api/state.hpp"
#include "base/stop.hpp"
#include "compile/check.hpp"
#include "compile/context.hpp"
#include "compile/devices.hpp"
#include "compile/plan_cache.hpp"
#include "compile/strided_inputs.hpp"
#include "compile/validate.hpp"
#include "runtime/interpreter.hpp"

#include <algorithm>

namespace sennit {
namespace {

using pipeline::Goal;
using runtime::Tensors;

bool is_left_out(const Tensor& output) {
  return output.data() == nullptr && output.type() == Tensor().type();
}

} // namespace

struct [[gnu::visibility("hidden")]] CompiledModel::State {
  std::shared_ptr<pipeline::Compiler> compiler;
  pipeline::PlanCache plans;
  runtime::WorkspacePool workspaces;
  pipeline::InputViewer viewer;

  explicit State(std::shared_ptr<pipeline::Compiler> shared)
      : compiler(std::move(shared)), plans(*compiler) {}

  /// Runs `action` with the options in force, and has its failures name the model.
  template <typename Action>
  auto guarded(const RunOptions& options, const Action& action) const {
    const StopScope scope(options);
    return pipeline::for_model(compiler->name(), action);
  }

  Tensors interpret(const runtime::SharedProgram& program, std::span<const Tensor> inputs,
                    runtime::Trace* trace = nullptr) {
    runtime::WorkspacePool::Loan loan = workspaces.borrow();
    Tensors results = runtime::interpret(program, inputs, loan.front(), trace);
    workspaces.give_back(std::move(loan));
    return results;
  }

  void run_single_stage(const runtime::SharedStage& stage, std::span<const Tensor> inputs,
                        std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    const std::vector<TensorType>& types = stage->outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_left_out(outputs[i])) {
        outputs[i] = Tensor(types[i]);
      }
    }
    pipeline::validate_outputs(compiler->info(), types, footprints, outputs);
    runtime::WorkspacePool::Loan loan = workspaces.borrow();
    loan.front().runner_for(stage).run(inputs, outputs);
    workspaces.give_back(std::move(loan));
  }

  /// `footprints` are the memory that the inputs take, which no output may share.
  void run(const graph::Body& entry, std::span<const Tensor> inputs,
           std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    const ModelInfo& info = compiler->info();
    require(outputs.size() == info.outputs.size(), "expected ", info.outputs.size(),
            " outputs, but got ", outputs.size());
    const runtime::SharedProgram program = plans.find(entry, inputs, Goal::model);
    if (program->only_stage) {
      run_single_stage(program->only_stage, inputs, footprints, outputs);
      return;
    }
    const Tensors results = interpret(program, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = is_left_out(outputs[i]) ? results[i] : outputs[i];
    }
    pipeline::validate_outputs(info, runtime::types_of(results), footprints, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].data() != results[i].data()) {
        std::copy_n(results[i].data(), results[i].bytes(), outputs[i].data());
      }
    }
  }
};

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options)
    : CompiledModel(model, options, pipeline::make_backend(options)) {}

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options,
                             std::unique_ptr<backend::Backend> backend)
    : state_(std::make_shared<State>(std::make_shared<pipeline::Compiler>(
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
  pipeline::validate_input_count(info(), shapes.size());
  std::vector<TensorType> types;
  for (size_t i = 0; i < shapes.size(); ++i) {
    types.push_back({info().inputs[i].element, shapes[i]});
  }
  return prepare_for(types, options);
}

Plan CompiledModel::prepare_for(const std::vector<TensorType>& inputs,
                                const RunOptions& options) const {
  return state_->guarded(options, [&] {
    pipeline::validate_inputs(info(), inputs);
    return Plan(std::make_shared<Plan::State>(
        state_->compiler, inputs,
        state_->plans.find(state_->compiler->entry(), inputs, Goal::model)->only_stage));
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
  state_->guarded(options,
                  [&] { state_->run(state_->compiler->entry(), inputs, inputs, outputs); });
}

void CompiledModel::run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs,
                                const RunOptions& options) const {
  state_->guarded(options, [&] {
    const pipeline::ViewedInputs viewed =
        state_->viewer.view(state_->compiler->entry(), inputs, state_->compiler->may_view_inputs());
    state_->run(viewed.entry, viewed.parents, viewed.footprints, outputs);
  });
}

RunReport CompiledModel::profile(const std::vector<Tensor>& inputs,
                                 const RunOptions& options) const {
  return state_->guarded(options, [&] {
    runtime::Trace trace;
    state_->interpret(state_->plans.find(state_->compiler->entry(), inputs, Goal::model), inputs,
                      &trace);
    RunReport report = trace.report();
    report.explanation.target = state_->compiler->target_name();
    return report;
  });
}

std::string CompiledModel::dump(const std::vector<Tensor>& inputs, const std::string& stage,
                                const RunOptions& options) const {
  pipeline::require_one_of("stage", stage, stage_names());
  return state_->guarded(options, [&] {
    pipeline::Observer observer{stage};
    pipeline::PlanCache observed(*state_->compiler, &observer);
    state_->interpret(observed.find(state_->compiler->entry(), inputs, Goal::model), inputs);
    return std::move(observer.dumped);
  });
}

CheckReport CompiledModel::check(const std::vector<Tensor>& inputs, double tolerance,
                                 const RunOptions& options) const {
  // Against NaN, every error would pass.
  require(tolerance >= 0, "the tolerance must be 0 or more, not ", tolerance);
  return state_->guarded(options,
                         [&] { return pipeline::check(*state_->compiler, inputs, tolerance); });
}

} // namespace sennit
