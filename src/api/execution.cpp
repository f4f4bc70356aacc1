// Plans, and running them.
#include "api/state.hpp"
#include "api/validate.hpp"
#include "cpu/run/executor.hpp"

namespace sennit {

const std::vector<TensorType>& Plan::inputs() const {
  return state_->inputs;
}

const std::vector<TensorType>& Plan::outputs() const {
  return state_->compiled.outputs;
}

Explanation Plan::explain() const {
  return state_->compiled.explanation;
}

std::string Plan::dump(const std::string& stage) const {
  // Plans do not keep their intermediate forms, which would outweigh the machine code.
  return state_->compiler->dump(state_->compiler->import_graph(inputs()), stage);
}

struct Execution::State {
  std::shared_ptr<const Plan::State> plan;
  cpu::Executor executor;

  explicit State(std::shared_ptr<const Plan::State> shared)
      : plan(std::move(shared)),
        executor(plan->compiled.program, plan->compiler->settings().threads) {}

  void validate(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
    api::validate_buffers(plan->compiler->info(), plan->inputs, plan->compiled.outputs, inputs,
                          outputs);
  }
};

Execution::Execution(const Plan& plan) {
  cpu::require_runnable(plan.state_->compiler->settings().target);
  state_ = std::make_shared<State>(plan.state_);
}

void Execution::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  state_->validate(inputs, outputs);
  state_->executor.run(inputs, outputs);
}

std::vector<StepTime> Execution::profile(std::span<const Tensor> inputs,
                                         std::span<const Tensor> outputs) {
  using Clock = cpu::Executor::Clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  state_->validate(inputs, outputs);
  std::vector<Clock::time_point> finished(state_->plan->compiled.program.launches.size());
  const Clock::time_point start = Clock::now();
  state_->executor.run(inputs, outputs, finished);

  std::vector<StepTime> times;
  Clock::time_point before = start;
  for (Clock::time_point end : finished) {
    // Threads read the clock on their own, so a short step can seem to end before it began.
    end = std::max(end, before);
    times.push_back({Milliseconds(before - start).count(), Milliseconds(end - before).count()});
    before = end;
  }
  return times;
}

void Execution::poison() {
  state_->executor.poison();
}

} // namespace sennit
