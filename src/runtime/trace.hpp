// The stages that one run went through, and reports on them.
#pragma once

#include "runtime/program.hpp"
#include <map>
#include <sennit/run_report.hpp>

namespace sennit::runtime {

class Trace {
public:
  /// A stage, or an instruction that runs on the host, however often it ran.
  struct Visit {
    SharedStage stage;
    /// Those of the stage's first run.
    Valuation sizes;
    Tensors inputs;
    std::shared_ptr<const Instruction> instruction;
    /// The type of the instruction's first result.
    TensorType result;
    int64_t runs = 0;
    std::vector<double> step_ms;
  };

  /// These count one more run, and return the position of its visit.
  size_t enter(const SharedStage& stage, const Valuation& sizes, const Tensors& inputs) {
    return enter(stage.get(), {stage, sizes, inputs});
  }
  size_t enter(const SharedProgram& program, const Instruction& instruction) {
    return enter(&instruction, {.instruction = {program, &instruction}});
  }
  void leave(size_t position, std::span<const double> step_ms,
             std::span<const Tensor> results = {});

  const std::vector<Visit>& visits() const { return visits_; }
  /// The sum of all steps so far.
  double total_ms() const { return total_ms_; }
  RunReport report() const;

private:
  size_t enter(const void* subject, Visit first);

  std::vector<Visit> visits_;
  std::map<const void*, size_t> positions_;
  double total_ms_ = 0;
};

} // namespace sennit::runtime
