// What one run did, for models whose steps depend on their data.
#pragma once

#include <sennit/reports.hpp>

namespace sennit {

/// Steps that were planned together, or one operator that ran on the host.
struct StageReport {
  /// Why it could not be part of the stage before.
  std::string cause;
  /// Its range in `Explanation::steps`.
  std::size_t first_step = 0;
  std::size_t step_count = 0;
  /// More than 1 for the body of a loop.
  std::int64_t runs = 0;
};

struct RunReport {
  /// Lists the steps of each stage once, in the order in which the stages first ran.
  Explanation explanation;
  std::vector<StageReport> stages;
  /// By step, summed over its runs.
  std::vector<StepTime> times;
};

} // namespace sennit
