// Plans, and running them.
#include "api/state.hpp"
#include "base/allocation.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/stop.hpp"
#include "runtime/context.hpp"
#include "runtime/validate.hpp"

namespace sennit {

const runtime::Stage& Plan::State::stage() const {
  if (only_stage) {
    return *only_stage;
  }
  const CompilerSection section;
  const std::scoped_lock lock(mutex);
  if (!unrolled) {
    unrolled = runtime::for_model(engine->name(), [&] { return engine->unroll(inputs); });
  }
  return *unrolled;
}

bool Plan::is_staged() const {
  return state_->only_stage == nullptr;
}

const std::vector<TensorType>& Plan::inputs() const {
  return state_->inputs;
}

const std::vector<TensorType>& Plan::outputs() const {
  const runtime::Stage& stage = state_->stage();
  const CompilerSection section;
  const std::scoped_lock lock(state_->mutex);
  return state_->outputs ? *state_->outputs
                         : state_->outputs.emplace(stage.output_types(state_->sizes));
}

Explanation Plan::explain() const {
  return state_->stage().explain(state_->sizes);
}

std::string Plan::dump(const std::string& stage) const {
  return runtime::for_model(state_->engine->name(), [&] {
    return state_->engine->dump_plan(state_->inputs, is_staged(), stage);
  });
}

struct [[gnu::visibility("hidden")]] Execution::State {
  std::shared_ptr<const Plan::State> plan;
  std::vector<TensorType> output_types;
  std::unique_ptr<runtime::Runner> runner;

  State(std::shared_ptr<const Plan::State> shared, std::byte* arena)
      : plan(std::move(shared)), output_types(plan->stage().output_types(plan->sizes)),
        runner(plan->stage().make_runner(plan->sizes, arena)) {}

  void validate(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
    runtime::validate_buffers(plan->engine->info(), plan->inputs, output_types, inputs, outputs);
  }
};

Execution::Execution(const Plan& plan) : state_(std::make_shared<State>(plan.state_, nullptr)) {}

Execution::Execution(const Plan& plan, std::span<std::byte> arena) {
  const size_t needed = plan.state_->sizes(plan.state_->stage().arena_bytes);
  require(arena.size() >= needed, "the arena: expected ", needed, " bytes, but got ", arena.size());
  require(reinterpret_cast<std::uintptr_t>(arena.data()) % cache_line_bytes == 0,
          "the arena does not start at a multiple of ", cache_line_bytes);
  state_ = std::make_shared<State>(plan.state_, arena.data());
}

void Execution::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                    const RunOptions& options) {
  const StopScope scope(options);
  state_->validate(inputs, outputs);
  state_->runner->run(inputs, outputs);
}

std::vector<StepTime> Execution::profile(std::span<const Tensor> inputs,
                                         std::span<const Tensor> outputs,
                                         const RunOptions& options) {
  const StopScope scope(options);
  state_->validate(inputs, outputs);
  return state_->runner->profile(inputs, outputs);
}

void Execution::poison() {
  state_->runner->poison();
}

} // namespace sennit
