#include "runtime/trace.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace sennit::runtime {
namespace {

template <typename T>
void append_new(std::vector<T>& items, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(items, item) == 0) {
      items.push_back(item);
    }
  }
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
  append_new(all.open_sizes, more.open_sizes);
  append_new(all.guards, more.guards);
  all.duplicated_bytes += more.duplicated_bytes;
  all.constant_bytes += more.constant_bytes;
  all.arena_bytes = std::max(all.arena_bytes, more.arena_bytes);
  all.peak_live_bytes = std::max(all.peak_live_bytes, more.peak_live_bytes);
  if (more.selects) {
    all.selects = all.selects.value_or(0) + *more.selects;
    all.mask_ops = all.mask_ops.value_or(0) + more.mask_ops.value_or(0);
  }
}

Explanation explain_visit(const Trace::Visit& visit) {
  if (visit.stage) {
    return visit.stage->explain(visit.sizes);
  }
  Explanation explanation;
  explanation.steps = {{visit.instruction->node,
                        "host " + visit.instruction->origin,
                        {},
                        visit.result,
                        "row-major"}};
  return explanation;
}

std::string cause_of(const Trace::Visit& visit) {
  return visit.stage ? visit.stage->cause
                     : text("node '", visit.instruction->node, "' runs on the host");
}

} // namespace

size_t Trace::enter(const void* subject, Visit first) {
  const auto [entry, is_new] = positions_.try_emplace(subject, visits_.size());
  if (is_new) {
    visits_.push_back(std::move(first));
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

} // namespace sennit::runtime
