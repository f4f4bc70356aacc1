// Running a model on whatever shapes and values come.
#include "api/state.hpp"
#include "base/stop.hpp"
#include "compile/check.hpp"
#include "compile/context.hpp"
#include "compile/devices.hpp"
#include "compile/plan_cache.hpp"
#include "compile/strided_inputs.hpp"
#include "compile/validate.hpp"
#include "runtime/growing_outputs.hpp"
#include "runtime/interpreter.hpp"

#include <algorithm>
#include <utility>

namespace sennit {
namespace {

using pipeline::Goal;
using runtime::SizedProgram;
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
  runtime::GrowingOutputs growing;

  explicit State(std::shared_ptr<pipeline::Compiler> shared)
      : compiler(std::move(shared)), plans(*compiler) {}

  /// Runs `action` with the options in force, and has its failures name the model.
  template <typename Action>
  auto guarded(const RunOptions& options, const Action& action) const {
    const StopScope scope(options);
    return pipeline::for_model(compiler->name(), action);
  }

  Tensors interpret(const SizedProgram& program, const runtime::Arguments& inputs,
                    runtime::Trace* trace = nullptr) {
    runtime::WorkspacePool::Loan loan = workspaces.borrow();
    Tensors results = runtime::interpret(program, inputs, loan.front(), trace);
    workspaces.give_back(std::move(loan));
    return results;
  }

  void require_count(std::span<const Tensor> outputs) const {
    const size_t expected = compiler->info().outputs.size();
    require(outputs.size() == expected, "expected ", expected, " outputs, but got ",
            outputs.size());
  }

  /// Allocates the outputs that are left out.
  void run_single_stage(const SizedProgram& found, const std::vector<TensorType>& types,
                        std::span<const Tensor> inputs, std::span<const Tensor> footprints,
                        std::span<Tensor> outputs) {
    runtime::WorkspacePool::Loan loan = workspaces.borrow();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_left_out(outputs[i])) {
        outputs[i] = loan.front().new_output(types[i]);
      }
    }
    pipeline::validate_outputs(compiler->info(), types, footprints, outputs);
    loan.front().runner_for(found.program->only_stage, found.sizes).run(inputs, outputs);
    workspaces.give_back(std::move(loan));
  }

  /// `footprints` are the memory that the inputs take, which no output may share.
  void run(const graph::Body& entry, const runtime::Arguments& inputs,
           std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    require_count(outputs);
    run(plans.find(entry, inputs, Goal::model), inputs, footprints, outputs);
  }

  void run(const SizedProgram& found, const runtime::Arguments& inputs,
           std::span<const Tensor> footprints, std::span<Tensor> outputs) {
    if (const runtime::SharedStage& stage = found.program->only_stage) {
      run_single_stage(found, stage->output_types(found.sizes), inputs.tensors, footprints,
                       outputs);
      return;
    }
    const Tensors results = interpret(found, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = is_left_out(outputs[i]) ? results[i] : outputs[i];
    }
    pipeline::validate_outputs(compiler->info(), runtime::types_of(results), footprints, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].data() != results[i].data()) {
        std::copy_n(results[i].data(), results[i].bytes(), outputs[i].data());
      }
    }
  }

  void run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs) {
    const pipeline::ViewedInputs viewed =
        viewer.view(compiler->entry(), inputs, compiler->open_axes(), compiler->may_view_inputs());
    runtime::Arguments arguments{viewed.parents, viewed.open_axes};
    // The axes of a view's parent are not the model's.
    if (viewed.entry.identity == compiler->entry().identity) {
      arguments = compiler->arguments_of(viewed.parents);
    }
    run(viewed.entry, arguments, viewed.footprints, outputs);
  }

  std::map<size_t, Shape> run_growing(std::span<const StridedTensor> inputs,
                                      std::span<Tensor> outputs) {
    const auto is_strided = [](const StridedTensor& input) { return !input.byte_strides.empty(); };
    if (std::ranges::any_of(inputs, is_strided) &&
        std::ranges::none_of(inputs,
                             [&](const StridedTensor& input) { return growing.knows(input); })) {
      run_strided(inputs, outputs);
      return {};
    }
    require_count(outputs);
    Tensors tensors;
    tensors.reserve(inputs.size());
    for (const StridedTensor& input : inputs) {
      tensors.push_back(Tensor::borrow(input.type, const_cast<void*>(input.data)));
    }
    runtime::Arguments arguments = compiler->arguments_of(tensors);
    SizedProgram found = plans.find(compiler->entry(), arguments, Goal::model);
    const runtime::SharedStage stage = found.program->only_stage;
    std::span<const runtime::Growth> growths;
    std::vector<TensorType> types;
    if (stage && !stage->growths.empty() &&
        std::ranges::all_of(stage->growths, [&](const runtime::Growth& growth) {
          return is_left_out(outputs[growth.output]);
        })) {
      types = stage->output_types(found.sizes);
      arguments.spare = growing.prepare(stage->growths, inputs, types, outputs);
      growths = arguments.spare != 0 ? std::span(stage->growths) : growths;
    }
    // An input that is in its output already is not read.
    std::map<size_t, Shape> used;
    for (const auto& [input, output, axis] : growths) {
      used[output] = std::exchange(types[output].shape, outputs[output].shape());
    }
    if (!growths.empty()) {
      found = plans.find(compiler->entry(), arguments, Goal::model);
      ensure(found.program->only_stage && found.program->only_stage->growths == stage->growths,
             "spare room changes what grows");
    }
    for (const runtime::Growth& growth : growths) {
      tensors[growth.input] = Tensor();
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (is_strided(inputs[i]) && !is_left_out(tensors[i])) {
        tensors[i] = copy_strided(inputs[i].type, inputs[i].data, inputs[i].byte_strides);
      }
    }
    if (growths.empty()) {
      run(found, arguments, tensors, outputs);
    } else {
      run_single_stage(found, types, tensors, tensors, outputs);
    }
    return used;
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
    const SizedProgram found = state_->plans.find(inputs);
    return Plan(std::make_shared<Plan::State>(state_->compiler, inputs, found.program->only_stage,
                                              found.sizes));
  });
}

std::vector<std::optional<TensorType>>
CompiledModel::infer_outputs(const std::vector<TensorType>& inputs) const {
  return state_->guarded({}, [&] {
    pipeline::validate_inputs(info(), inputs);
    const graph::Graph graph = state_->compiler->import_graph(inputs);
    std::vector<std::optional<TensorType>> types;
    for (const graph::NodeId id : graph.outputs) {
      types.push_back(graph[id].is_open ? std::nullopt : std::optional<TensorType>(graph[id].type));
    }
    return types;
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
  state_->guarded(options, [&] {
    state_->run(state_->compiler->entry(), state_->compiler->arguments_of(inputs), inputs, outputs);
  });
}

void CompiledModel::run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs,
                                const RunOptions& options) const {
  state_->guarded(options, [&] { state_->run_strided(inputs, outputs); });
}

std::map<std::size_t, Shape> CompiledModel::run_growing(std::span<const StridedTensor> inputs,
                                                        std::span<Tensor> outputs,
                                                        const RunOptions& options) const {
  return state_->guarded(options, [&] { return state_->run_growing(inputs, outputs); });
}

RunReport CompiledModel::profile(const std::vector<Tensor>& inputs,
                                 const RunOptions& options) const {
  return state_->guarded(options, [&] {
    runtime::Trace trace;
    const runtime::Arguments arguments = state_->compiler->arguments_of(inputs);
    state_->interpret(state_->plans.find(state_->compiler->entry(), arguments, Goal::model),
                      arguments, &trace);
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
    const runtime::Arguments arguments = state_->compiler->arguments_of(inputs);
    state_->interpret(observed.find(state_->compiler->entry(), arguments, Goal::model), arguments);
    return std::move(observer.dumped);
  });
}

CheckReport CompiledModel::check(const std::vector<Tensor>& inputs, double tolerance,
                                 const RunOptions& options) const {
  // Against NaN, every error would pass.
  require(tolerance >= 0, "the tolerance must be 0 or more, not ", tolerance);
  return state_->guarded(
      options, [&] { return pipeline::Checker(*state_->compiler).check(inputs, tolerance); });
}

} // namespace sennit
