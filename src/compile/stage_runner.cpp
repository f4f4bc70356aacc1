#include "compile/stage_runner.hpp"

#include "base/error.hpp"
#include "base/stop.hpp"
#include "graph/evaluate.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace sennit::api {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Tensors evaluate(const Stage& stage, const Tensors& inputs) {
  if (stage.plain.outputs.empty() && stage.plain.checks.empty()) {
    return {};
  }
  Tensors outputs = graph::evaluate(stage.plain, inputs);
  if (!stage.handover) {
    // The evaluator's results may be its inputs, its constants or one another.
    std::ranges::transform(outputs, outputs.begin(), &Tensor::clone);
  }
  return outputs;
}

} // namespace

Tensors StageRunner::run(const Routine& routine, Tensors inputs) {
  throw_if_stopped();
  SharedStage stage = find(routine, inputs);
  return run_from(std::move(stage), routine, std::move(inputs));
}

Tensors StageRunner::run_from(SharedStage stage, const Routine& routine, Tensors inputs) {
  Tensors outputs = run_graph(stage, routine, inputs);
  while (stage->handover) {
    throw_if_stopped();
    inputs = hand_over(stage, std::move(inputs), std::move(outputs));
    const Routine& rest = stage->handover->cut.rest;
    SharedStage next = find(rest, inputs);
    outputs = run_graph(next, rest, inputs);
    stage = std::move(next);
  }
  return outputs;
}

SharedStage StageRunner::find(const Routine& routine, const Tensors& inputs) {
  return cache_.find(routine, inputs,
                     sizes_vary_ && may_evaluate_ ? Effort::large_stages
                                                  : Effort::computing_stages);
}

Tensors StageRunner::run_graph(const SharedStage& stage, const Routine& routine,
                               const Tensors& inputs) {
  const Compiled& compiled = stage->compiled;
  Tensors outputs(compiled.outputs.begin(), compiled.outputs.end());
  if (trace_ == nullptr) {
    if (!compiled.executable) {
      return evaluate(*stage, inputs);
    }
    workspace_.runner_for(stage).run(inputs, outputs);
    return outputs;
  }
  const size_t visit = trace_->enter(stage, routine, inputs);
  std::vector<double> step_ms;
  if (compiled.executable) {
    std::ranges::transform(workspace_.runner_for(stage).profile(inputs, outputs),
                           std::back_inserter(step_ms), &StepTime::duration_ms);
  } else {
    const Clock::time_point start = Clock::now();
    outputs = evaluate(*stage, inputs);
    step_ms.push_back(milliseconds_since(start));
  }
  trace_->leave(visit, step_ms, outputs);
  return outputs;
}

Tensors StageRunner::hand_over(const SharedStage& stage, Tensors inputs, Tensors outputs) {
  const Handover& handover = *stage->handover;
  sizes_vary_ = sizes_vary_ || handover.sizes_vary;
  Tensors all = std::move(inputs);
  std::ranges::move(outputs, std::back_inserter(all));
  std::ranges::copy(handover.constants, std::back_inserter(all));
  const auto pick = [&](const graph::NodeIds& numbers) {
    Tensors picked;
    picked.reserve(numbers.size());
    for (const graph::NodeId number : numbers) {
      picked.push_back(all[number]);
    }
    return picked;
  };
  Tensors next = pick(handover.cut.carried);
  for (const import::HostCall& call : handover.cut.calls) {
    std::ranges::move(run_call(stage, call, pick(call.operands)), std::back_inserter(next));
  }
  return next;
}

Tensors StageRunner::run_call(const SharedStage& stage, const import::HostCall& call,
                              const Tensors& operands) {
  const auto run_named = [&] {
    try {
      Tensors results = call.run(*this, operands);
      require(results.size() >= call.results, "it has ", call.results, " outputs, but gives ",
              results.size());
      results.resize(call.results);
      return results;
    } catch (const Error& error) {
      fail(error.kind(), {"node '", call.node, "' (", call.op, "): ", error.what()});
    }
  };
  if (trace_ == nullptr) {
    return run_named();
  }
  const size_t visit = trace_->enter(stage, &call);
  const double before_ms = trace_->total_ms();
  const Clock::time_point start = Clock::now();
  Tensors results = run_named();
  // The stages of a body are steps of their own.
  const double own_ms = milliseconds_since(start) - (trace_->total_ms() - before_ms);
  trace_->leave(visit, std::array{std::max(own_ms, 0.0)}, results);
  return results;
}

} // namespace sennit::api
