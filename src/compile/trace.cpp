#include "compile/trace.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace sennit::api {
namespace {

template <typename Items>
void append(Items& items, const Items& more) {
  items.insert(items.end(), more.begin(), more.end());
}

void append_stage(Explanation& all, Explanation more) {
  for (StepReport& step : more.steps) {
    for (std::vector<size_t>* buffers : {&step.reads, &step.writes}) {
      std::ranges::for_each(*buffers, [&](size_t& buffer) { buffer += all.buffers.size(); });
    }
  }
  for (BufferReport& buffer : more.buffers) {
    buffer.first_step += all.steps.size();
    buffer.last_step += all.steps.size();
  }
  append(all.steps, more.steps);
  append(all.buffers, more.buffers);
  append(all.placements, more.placements);
  append(all.copies, more.copies);
  all.duplicated_bytes += more.duplicated_bytes;
  all.constant_bytes += more.constant_bytes;
  all.arena_bytes = std::max(all.arena_bytes, more.arena_bytes);
  all.peak_live_bytes = std::max(all.peak_live_bytes, more.peak_live_bytes);
  if (more.selects) {
    all.selects = all.selects.value_or(0) + *more.selects;
    all.mask_ops = all.mask_ops.value_or(0) + more.mask_ops.value_or(0);
  }
}

/// All the nodes of an evaluated stage as one step, or none if it only passes tensors on.
std::optional<StepReport> evaluated_step(const graph::Graph& graph, const TensorType& result) {
  std::vector<std::string> names;
  for (const graph::Node& node : graph.nodes) {
    if (!node.is<graph::Input, graph::Constant>() && std::ranges::count(names, node.name) == 0) {
      names.push_back(node.name);
    }
  }
  if (names.empty()) {
    return std::nullopt;
  }
  return StepReport{names[0], "evaluator", {names.begin() + 1, names.end()}, result, "row-major"};
}

Explanation explain_visit(const Trace::Visit& visit) {
  Explanation explanation;
  if (visit.call != nullptr) {
    explanation.steps = {
        {visit.call->node, "host " + visit.call->op, {}, visit.result, "row-major"}};
  } else if (visit.stage->compiled.executable) {
    explanation = visit.stage->compiled.explanation;
  } else if (const std::optional<StepReport> step =
                 evaluated_step(visit.stage->plain, visit.result)) {
    explanation.steps = {*step};
  }
  return explanation;
}

std::string cause_of(const Trace::Visit& visit) {
  return visit.call != nullptr ? text("node '", visit.call->node, "' runs on the host")
                               : visit.routine.cause;
}

} // namespace

size_t Trace::enter(const SharedStage& stage, const Routine& routine, const Tensors& inputs) {
  const size_t position = enter(stage, nullptr);
  if (Visit& visit = visits_[position]; visit.runs == 1) {
    visit.routine = routine;
    visit.inputs = inputs;
  }
  return position;
}

size_t Trace::enter(const SharedStage& stage, const import::HostCall* call) {
  const auto [entry, is_new] = positions_.try_emplace({stage.get(), call}, visits_.size());
  if (is_new) {
    visits_.push_back({stage, call});
  }
  ++visits_[entry->second].runs;
  return entry->second;
}

void Trace::leave(size_t position, std::span<const double> step_ms,
                  std::span<const Tensor> results) {
  Visit& visit = visits_[position];
  visit.step_ms.resize(step_ms.size());
  for (size_t i = 0; i < step_ms.size(); ++i) {
    visit.step_ms[i] += step_ms[i];
    total_ms_ += step_ms[i];
  }
  if (!results.empty()) {
    visit.result = results[0].type();
  }
}

RunReport Trace::report() const {
  RunReport report;
  double elapsed_ms = 0;
  for (const Visit& visit : visits_) {
    Explanation own = explain_visit(visit);
    if (own.steps.empty()) {
      continue;
    }
    report.stages.push_back({cause_of(visit), report.times.size(), own.steps.size(), visit.runs});
    for (size_t i = 0; i < own.steps.size(); ++i) {
      report.times.push_back({elapsed_ms, visit.step_ms.at(i)});
      elapsed_ms += visit.step_ms[i];
    }
    append_stage(report.explanation, std::move(own));
  }
  return report;
}

std::string dump(Compiler& compiler, const Trace& trace, const std::string& after) {
  std::string out;
  for (const Trace::Visit& visit : trace.visits()) {
    if (visit.call == nullptr && visit.stage->compiled.executable) {
      LoweredStage lowered =
          lower_stage(compiler, visit.routine, types_of(visit.inputs), visit.inputs);
      out +=
          text("; stage: ", cause_of(visit), '\n', compiler.dump(std::move(lowered.graph), after));
    }
  }
  return out;
}

} // namespace sennit::api
