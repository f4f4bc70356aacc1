// A model's plans by input shape, and the executions that its runs borrow.
#include "api/check.hpp"
#include "api/state.hpp"
#include "api/validate.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <list>

namespace sennit {

struct CompiledModel::State {
  /// Plans are cheap to make again, as kernels and packed weights outlive them.
  static constexpr size_t most_plans = 64;
  /// Each holds an arena.
  static constexpr size_t most_idle_executions = 8;

  std::shared_ptr<api::Compiler> compiler;
  /// Threads that meet a new shape together compile it once. Runs of known shapes go on meanwhile.
  std::mutex compiling;
  std::mutex mutex;
  /// The most recently used first, both.
  std::list<Plan> plans;
  std::list<std::pair<Plan, Execution>> idle;

  std::optional<Plan> find_plan(const std::vector<TensorType>& inputs) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(plans, inputs, &Plan::inputs);
    if (found == plans.end()) {
      return std::nullopt;
    }
    plans.splice(plans.begin(), plans, found);
    return plans.front();
  }

  Plan plan_for(const std::vector<TensorType>& inputs) {
    if (std::optional<Plan> known = find_plan(inputs)) {
      return *known;
    }
    const std::scoped_lock turn(compiling);
    if (std::optional<Plan> made_meanwhile = find_plan(inputs)) {
      return *made_meanwhile;
    }
    Plan plan(std::make_shared<Plan::State>(compiler, inputs,
                                            compiler->compile(compiler->import_graph(inputs))));
    const std::scoped_lock lock(mutex);
    plans.push_front(plan);
    if (plans.size() > most_plans) {
      plans.pop_back();
    }
    return plan;
  }

  Execution borrow(const Plan& plan) {
    std::unique_lock lock(mutex);
    const auto found =
        std::ranges::find(idle, plan.state_, [](auto& entry) { return entry.first.state_; });
    if (found == idle.end()) {
      lock.unlock();
      return Execution(plan);
    }
    Execution execution = std::move(found->second);
    idle.erase(found);
    return execution;
  }

  void give_back(const Plan& plan, Execution execution) {
    const std::scoped_lock lock(mutex);
    idle.emplace_front(plan, std::move(execution));
    if (idle.size() > most_idle_executions) {
      idle.pop_back();
    }
  }
};

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options)
    : CompiledModel(model, options, api::make_backend(options)) {}

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options,
                             std::unique_ptr<api::Backend> backend)
    : state_(std::make_shared<State>()) {
  state_->compiler = std::make_shared<api::Compiler>(model.state_->source, model.state_->name,
                                                     options, std::move(backend));
}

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
  const StopScope scope(options);
  api::validate_input_count(info(), shapes.size());
  std::vector<TensorType> types;
  for (size_t i = 0; i < shapes.size(); ++i) {
    types.push_back({info().inputs[i].element, shapes[i]});
  }
  return state_->plan_for(types);
}

Plan CompiledModel::prepare_for(const std::vector<TensorType>& inputs,
                                const RunOptions& options) const {
  const StopScope scope(options);
  return state_->plan_for(inputs);
}

std::vector<Tensor> CompiledModel::run(const std::vector<Tensor>& inputs,
                                       const RunOptions& options) const {
  const StopScope scope(options);
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  const Plan plan = state_->plan_for(types);
  std::vector<Tensor> outputs(plan.outputs().begin(), plan.outputs().end());
  Execution execution = state_->borrow(plan);
  execution.run(inputs, outputs);
  state_->give_back(plan, std::move(execution));
  return outputs;
}

CheckReport CompiledModel::check(const std::vector<Tensor>& inputs, double tolerance,
                                 const RunOptions& options) const {
  const StopScope scope(options);
  return api::check(*state_->compiler, inputs, tolerance);
}

} // namespace sennit
