// Running a model on whatever shapes and values come.
#include "api/state.hpp"
#include "base/stop.hpp"
#include "runtime/context.hpp"
#include "runtime/interpreter.hpp"
#include "runtime/validate.hpp"

#include <algorithm>
#include <utility>

namespace sennit {
namespace {

using runtime::SizedProgram;
using runtime::Tensors;

bool is_left_out(const Tensor& output) {
  return output.data() == nullptr && output.type() == Tensor().type();
}

} // namespace

template <typename Action>
auto CompiledModel::State::guarded(const RunOptions& options, const Action& action) const {
  const StopScope scope(options);
  return runtime::for_model(engine->name(), action);
}

Tensors CompiledModel::State::interpret(const SizedProgram& program,
                                        const runtime::Arguments& inputs, runtime::Trace* trace) {
  runtime::WorkspacePool::Loan loan = workspaces.borrow();
  Tensors results = runtime::interpret(program, inputs, loan.front(), trace);
  workspaces.give_back(std::move(loan));
  return results;
}

void CompiledModel::State::require_count(std::span<const Tensor> outputs) const {
  const size_t expected = engine->info().outputs.size();
  require(outputs.size() == expected, "expected ", expected, " outputs, but got ", outputs.size());
}

void CompiledModel::State::run_single_stage(const SizedProgram& found,
                                            const std::vector<TensorType>& types,
                                            std::span<const Tensor> inputs,
                                            std::span<const Tensor> footprints,
                                            std::span<Tensor> outputs) {
  runtime::WorkspacePool::Loan loan = workspaces.borrow();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_left_out(outputs[i])) {
      outputs[i] = loan.front().new_output(types[i]);
    }
  }
  runtime::validate_outputs(engine->info(), types, footprints, outputs);
  loan.front().runner_for(found.program->only_stage, found.sizes).run(inputs, outputs);
  workspaces.give_back(std::move(loan));
}

void CompiledModel::State::run(const SizedProgram& found, const runtime::Arguments& inputs,
                               std::span<const Tensor> footprints, std::span<Tensor> outputs) {
  if (const runtime::SharedStage& stage = found.program->only_stage) {
    run_single_stage(found, stage->output_types(found.sizes), inputs.tensors, footprints, outputs);
    return;
  }
  const Tensors results = interpret(found, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = is_left_out(outputs[i]) ? results[i] : outputs[i];
  }
  runtime::validate_outputs(engine->info(), runtime::types_of(results), footprints, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].data() != results[i].data()) {
      std::copy_n(results[i].data(), results[i].bytes(), outputs[i].data());
    }
  }
}

void CompiledModel::State::run_strided(std::span<const StridedTensor> inputs,
                                       std::span<Tensor> outputs) {
  require_count(outputs);
  const api::PreparedInputs prepared = engine->prepare_strided(inputs);
  run(prepared.found, {prepared.tensors, prepared.open_axes}, prepared.footprints, outputs);
}

std::map<size_t, Shape> CompiledModel::State::run_growing(std::span<const StridedTensor> inputs,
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
  runtime::Arguments arguments = engine->arguments_of(tensors);
  SizedProgram found = engine->find(arguments);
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
    found = engine->find(arguments);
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

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options)
    : state_(std::make_shared<State>(model.state_->loaded->compile(model.state_->name, options))) {}

const ModelInfo& CompiledModel::info() const {
  return state_->engine->info();
}

int CompiledModel::threads() const {
  return state_->engine->threads();
}

std::string CompiledModel::target() const {
  return state_->engine->target_name();
}

std::vector<std::string> CompiledModel::notices() const {
  return state_->engine->notices();
}

CompileStatistics CompiledModel::statistics() const {
  return state_->engine->statistics();
}

Plan CompiledModel::prepare(const std::vector<Shape>& shapes, const RunOptions& options) const {
  runtime::validate_input_count(info(), shapes.size());
  std::vector<TensorType> types;
  for (size_t i = 0; i < shapes.size(); ++i) {
    types.push_back({info().inputs[i].element, shapes[i]});
  }
  return prepare_for(types, options);
}

Plan CompiledModel::prepare_for(const std::vector<TensorType>& inputs,
                                const RunOptions& options) const {
  return state_->guarded(options, [&] {
    runtime::validate_inputs(info(), inputs);
    api::Engine& engine = *state_->engine;
    const SizedProgram found = engine.find(engine.arguments_of(runtime::without_elements(inputs)));
    return Plan(std::make_shared<Plan::State>(state_->engine, inputs, found.program->only_stage,
                                              found.sizes));
  });
}

std::vector<std::optional<TensorType>>
CompiledModel::infer_outputs(const std::vector<TensorType>& inputs) const {
  return state_->guarded({}, [&] {
    runtime::validate_inputs(info(), inputs);
    return state_->engine->infer_outputs(inputs);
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
    state_->require_count(outputs);
    const runtime::Arguments arguments = state_->engine->arguments_of(inputs);
    state_->run(state_->engine->find(arguments), arguments, inputs, outputs);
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
    const runtime::Arguments arguments = state_->engine->arguments_of(inputs);
    state_->interpret(state_->engine->find(arguments), arguments, &trace);
    RunReport report = trace.report();
    report.explanation.target = state_->engine->target_name();
    return report;
  });
}

std::string CompiledModel::dump(const std::vector<Tensor>& inputs, const std::string& stage,
                                const RunOptions& options) const {
  return state_->guarded(options, [&] { return state_->engine->dump_run(inputs, stage); });
}

CheckReport CompiledModel::check(const std::vector<Tensor>& inputs, double tolerance,
                                 const RunOptions& options) const {
  // Against NaN, every error would pass.
  require(tolerance >= 0, "the tolerance must be 0 or more, not ", tolerance);
  return state_->guarded(options, [&] { return state_->engine->check(inputs, tolerance); });
}

SavedInfo CompiledModel::save(const std::filesystem::path& path, const SaveOptions& options,
                              const RunOptions& limits) const {
  return state_->guarded(limits, [&] { return state_->engine->save(path, options); });
}

} // namespace sennit
