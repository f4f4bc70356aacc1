// The stages that one run went through, and reports on them.
#pragma once

#include "compile/stage_cache.hpp"

#include <sennit/run_report.hpp>

namespace sennit::api {

class Trace {
public:
  /// A stage, or one of the calls after it, however often it ran.
  struct Visit {
    SharedStage stage;
    const import::HostCall* call = nullptr;
    /// For a stage: what it was planned from, and the inputs of its first run.
    Routine routine;
    Tensors inputs;
    /// Of the first result, if there are no compiled steps to tell it.
    TensorType result;
    int64_t runs = 0;
    std::vector<double> step_ms;
  };

  /// These count one more run, and return the position of its visit.
  size_t enter(const SharedStage& stage, const Routine& routine, const Tensors& inputs);
  size_t enter(const SharedStage& stage, const import::HostCall* call);
  /// `results` are the stage's or the call's.
  void leave(size_t position, std::span<const double> step_ms, std::span<const Tensor> results);

  const std::vector<Visit>& visits() const { return visits_; }
  /// The sum of all steps so far.
  double total_ms() const { return total_ms_; }
  RunReport report() const;

private:
  std::vector<Visit> visits_;
  std::map<std::pair<const Stage*, const import::HostCall*>, size_t> positions_;
  double total_ms_ = 0;
};

/// Each stage that has machine code, as text after one of `stage_names()`.
std::string dump(Compiler& compiler, const Trace& trace, const std::string& after);

} // namespace sennit::api
