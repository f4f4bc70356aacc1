// A model's latest programs, by body and by family of arguments.
//
// A family has a trace for each course that planning has taken. No shape passes the guards of two,
// so a shape gets the same program whichever came before it.
#pragma once

#include "base/fork.hpp"
#include "compile/compiler.hpp"
#include "compile/symbols.hpp"
#include "saved/writer.hpp"

#include <condition_variable>
#include <list>
#include <map>
#include <set>

namespace sennit::pipeline {

using runtime::SizedProgram;

/// Whether an error is the model's answer to some arguments, which planning would give again.
bool is_refusal(const Error& error);

/// Learns of each plan, in order to save it.
class PlanRecorder {
public:
  /// Comes before planning, which it may prevent by throwing.
  virtual void admit(const graph::Body& body) = 0;
  virtual void record(saved::TracedPlan plan) = 0;

protected:
  ~PlanRecorder() = default;
};

/// Threads may share it. Those that meet a new family together plan for it in turn, and other runs
/// go on meanwhile. A program finds the programs of its bodies here, so it must not run without
/// this.
class PlanCache {
public:
  /// Plans are cheap to make again, as kernels and packed weights outlive them.
  static constexpr size_t most_plans = 256;
  /// One with pinned sizes may hold masks and tables for its one shape.
  static constexpr size_t most_pinned_plans = 64;

  /// With an observer or a recorder, it is for one thread. With a recorder it forgets nothing, and
  /// keeps refusals too, each with the guards that led to it.
  explicit PlanCache(Compiler& compiler, Observer* observer = nullptr,
                     PlanRecorder* recorder = nullptr)
      : compiler_(compiler), observer_(observer), recorder_(recorder) {}

  SizedProgram find(const graph::Body& body, const runtime::Arguments& arguments, Goal goal);
  /// For the model's own inputs.
  SizedProgram find(const std::vector<TensorType>& inputs, int64_t spare = 0);

private:
  struct Trace {
    Digest family;
    std::shared_ptr<const Replay> replay;
    /// Null if planning pinned a size and started again, or ended in a refusal.
    runtime::SharedProgram program;
    Pinned pinned;
    std::optional<saved::Refusal> refusal;
    bool has_pinned_sizes = false;
  };
  using Traces = std::list<Trace>;

  /// What a trace says about one shape.
  struct Match {
    SizedProgram found;
    Pinned pinned;
    std::optional<saved::Refusal> refusal;
  };

  Match find(const Digest& family, const graph::Body& body, const Symbols& symbols, Goal goal);
  Trace trace(const graph::Body& body, const Symbols& symbols, Goal goal);
  /// The caller holds the lock.
  std::optional<Match> look_up(const Digest& family, const Symbols& symbols);
  /// Nothing if the caller is to plan, and to call `settle` then.
  std::optional<Match> find_or_claim(const Digest& family, const Symbols& symbols);
  /// With nothing if planning failed.
  void settle(const Digest& family, std::optional<Trace> trace);
  void forget(Traces::iterator trace);

  Compiler& compiler_;
  Observer* observer_;
  PlanRecorder* recorder_;
  ForkSafeMutex mutex_;
  std::condition_variable_any settled_;
  /// The most recently used first.
  Traces traces_;
  std::multimap<Digest, Traces::iterator> by_family_;
  std::set<Digest> claimed_;
};

} // namespace sennit::pipeline
