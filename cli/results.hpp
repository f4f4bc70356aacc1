// What `bench` and `check` find, as plain data.
#pragma once

#include <sennit/run_report.hpp>

namespace sennit::cli {

struct StepProfile {
  std::string node;
  std::string kind;
  double median_ms = 0;
  /// From 0 to 1, of the sum over all steps.
  double share_of_time = 0;
  double gflops = 0;
  double share_of_peak = 0;
};

struct Profile {
  /// 0 if it is not known.
  double peak_gflops = 0;
  /// In the order of `Explanation::steps`.
  std::vector<StepProfile> steps;
  /// The steps of the run whose total time is the median.
  std::vector<StepTime> typical_run;
};

struct Benchmark {
  double first_result_ms = 0;
  double median_ms = 0;
  double min_ms = 0;
  double p99_ms = 0;
  std::size_t runs = 0;
  int threads = 0;
  std::size_t peak_rss_bytes = 0;
  CompileStatistics statistics;
  std::optional<Profile> profile;
};

/// One run against the evaluator, or against one data set of an ONNX test folder.
struct Comparison {
  /// Empty for the evaluator.
  std::string data_set;
  bool passed = false;
  CheckReport report;
};

} // namespace sennit::cli
