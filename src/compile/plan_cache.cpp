#include "compile/plan_cache.hpp"

#include "base/stop.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

namespace sennit::pipeline {
namespace {

/// How soon a thread that waits for another's planning notices that it is to stop.
constexpr std::chrono::milliseconds patience{5};

} // namespace

bool is_refusal(const Error& error) {
  return error.kind() == ErrorKind::invalid || error.kind() == ErrorKind::unsupported;
}

SizedProgram PlanCache::find(const graph::Body& body, const runtime::Arguments& arguments,
                             Goal goal) {
  Symbols symbols(body, arguments, compiler_.has_open_sizes(),
                  goal == Goal::model && compiler_.may_grow_outputs());
  for (;;) {
    Hasher family;
    symbols.add_to(family(body.identity, goal));
    Match match = find(family.digest(), body, symbols, goal);
    if (match.found.program) {
      return std::move(match.found);
    }
    if (match.refusal) {
      throw Error(match.refusal->kind, match.refusal->message);
    }
    symbols.pin(match.pinned);
  }
}

SizedProgram PlanCache::find(const std::vector<TensorType>& inputs, int64_t spare) {
  const runtime::Tensors tensors = runtime::without_elements(inputs);
  return find(compiler_.entry(), compiler_.arguments_of(tensors, spare), Goal::model);
}

PlanCache::Match PlanCache::find(const Digest& family, const graph::Body& body,
                                 const Symbols& symbols, Goal goal) {
  if (const std::scoped_lock lock(mutex_); std::optional<Match> known = look_up(family, symbols)) {
    return std::move(*known);
  }
  // The child of a fork would wait for ever for a claim that another thread made.
  const CompilerSection section;
  if (std::optional<Match> known = find_or_claim(family, symbols)) {
    return std::move(*known);
  }
  try {
    if (recorder_ != nullptr) {
      recorder_->admit(body);
    }
    Trace made = trace(body, symbols, goal);
    const std::optional<Valuation> sizes = (*made.replay)(symbols.values());
    ensure(sizes.has_value(), "a shape fails the guards of its own plan");
    Match match{{made.program, sizes.value_or(Valuation())}, made.pinned, made.refusal};
    if (recorder_ != nullptr && made.program) {
      recorder_->record({body.identity, symbols.pattern(), made.replay, made.program});
    } else if (made.refusal) {
      recorder_->record({body.identity, symbols.pattern(), made.replay, *made.refusal});
    }
    made.family = family;
    settle(family, std::move(made));
    return match;
  } catch (...) {
    settle(family, std::nullopt);
    throw;
  }
}

PlanCache::Trace PlanCache::trace(const graph::Body& body, const Symbols& symbols, Goal goal) {
  const auto make_callee = [this](const graph::SharedBody& callee) -> runtime::Callee {
    const auto find_callee = [this, callee](const runtime::Arguments& arguments, bool sizes_vary) {
      const bool may_evaluate = sizes_vary && compiler_.may_evaluate_stages();
      return find(*callee, arguments, may_evaluate ? Goal::body_for_rare_sizes : Goal::body);
    };
    return {.find = find_callee, .identity = callee->identity, .deciding = callee->deciding};
  };
  Tape tape;
  const SizeScope scope(tape);
  Symbols::Traced traced = symbols.trace(tape);
  const auto report = std::make_shared<SizeReport>(std::move(traced.reports));
  const size_t dumped = observer_ != nullptr ? observer_->dumped.size() : 0;
  Trace made{.has_pinned_sizes = symbols.has_pinned()};
  try {
    made.program = std::make_shared<runtime::Program>(
        compiler_.compile(compiler_.import_graph(body, traced.arguments),
                          {goal, body.cause, make_callee, observer_, report, traced.spare,
                           made.has_pinned_sizes, recorder_ != nullptr}));
  } catch (const Pinned& pinned) {
    made.pinned = pinned;
    if (observer_ != nullptr) {
      observer_->dumped.resize(dumped);
    }
  } catch (const Error& error) {
    if (recorder_ == nullptr || !is_refusal(error)) {
      throw;
    }
    made.refusal = {error.kind(), error.what()};
  }
  report->replay = made.replay = std::make_shared<const Replay>(tape.finish());
  return made;
}

std::optional<PlanCache::Match> PlanCache::look_up(const Digest& family, const Symbols& symbols) {
  for (auto [entry, end] = by_family_.equal_range(family); entry != end; ++entry) {
    const Trace& trace = *entry->second;
    if (std::optional<Valuation> sizes = (*trace.replay)(symbols.values())) {
      traces_.splice(traces_.begin(), traces_, entry->second);
      return Match{{trace.program, std::move(*sizes)}, trace.pinned, trace.refusal};
    }
  }
  return std::nullopt;
}

std::optional<PlanCache::Match> PlanCache::find_or_claim(const Digest& family,
                                                         const Symbols& symbols) {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (std::optional<Match> known = look_up(family, symbols)) {
      return known;
    }
    if (claimed_.insert(family).second) {
      return std::nullopt;
    }
    settled_.wait_for(lock, patience);
    throw_if_stopped();
  }
}

void PlanCache::settle(const Digest& family, std::optional<Trace> trace) {
  const std::scoped_lock lock(mutex_);
  claimed_.erase(family);
  settled_.notify_all();
  if (!trace) {
    return;
  }
  traces_.push_front(std::move(*trace));
  by_family_.emplace(family, traces_.begin());
  if (recorder_ != nullptr) {
    return;
  }
  if (std::cmp_greater(std::ranges::count(traces_, true, &Trace::has_pinned_sizes),
                       most_pinned_plans)) {
    forget(std::prev(
        std::ranges::find(traces_.rbegin(), traces_.rend(), true, &Trace::has_pinned_sizes)
            .base()));
  } else if (traces_.size() > most_plans) {
    forget(std::prev(traces_.end()));
  }
}

void PlanCache::forget(Traces::iterator trace) {
  std::erase_if(by_family_, [&](const auto& entry) { return entry.second == trace; });
  traces_.erase(trace);
}

} // namespace sennit::pipeline
