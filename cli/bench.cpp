// `sennit bench`: the time to the first result, the latency afterwards, and where it goes.
#include "base/error.hpp"
#include "commands.hpp"
#include "format.hpp"
#include "io/atomic_file.hpp"
#include "json.hpp"
#include "page/page.hpp"
#include "plan_tables.hpp"
#include "terminal.hpp"
#include "workload.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>

namespace sennit::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double warm_up_share = 0.1;
constexpr size_t fewest_runs = 3;
/// These limits keep the samples of a tiny model from outgrowing the model in memory.
constexpr size_t most_timed_runs = 100'000;
constexpr size_t most_profiled_runs = 1'000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Calls `action` for `seconds`, but at least `fewest` times and at most `most`.
template <typename Action>
void repeat(double seconds, size_t fewest, size_t most, Action action) {
  const Clock::time_point start = Clock::now();
  for (size_t done = 0;
       done < fewest || (done < most && milliseconds_since(start) < seconds * 1000); ++done) {
    action();
  }
}

/// The least sample that `share` of all samples do not exceed.
double percentile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(samples.size())));
  return samples[std::max<size_t>(rank, 1) - 1];
}

double share_of(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

/// Linux's high-water mark. Unlike getrusage's, it does not count the process that started us.
size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") {
      status >> kibibytes;
    }
  }
  return kibibytes * 1024;
}

/// A plan with all the memory that its runs reuse. A staged model keeps that itself.
struct Runner {
  Runner(const Workload& workload, const RunOptions& limits)
      : model(workload.model), options(limits), inputs(tensors_of(workload.inputs)) {
    if (const Plan& plan = workload.plan; !plan.is_staged()) {
      outputs = std::vector<Tensor>(plan.outputs().begin(), plan.outputs().end());
      execution.emplace(plan);
    }
  }

  void run() {
    if (execution) {
      execution->run(inputs, outputs, options);
    } else {
      outputs = model.run(inputs, options);
    }
  }

  std::vector<StepTime> profile() {
    return execution ? execution->profile(inputs, outputs, options)
                     : model.profile(inputs, options).times;
  }

  CompiledModel model;
  RunOptions options;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::optional<Execution> execution;
};

Explanation explain(const Workload& workload, const RunOptions& options) {
  return workload.plan.is_staged()
             ? workload.model.profile(tensors_of(workload.inputs), options).explanation
             : workload.plan.explain();
}

void measure_latency(Runner& runner, double seconds, Benchmark& benchmark) {
  repeat(seconds * warm_up_share, 1, most_timed_runs, [&] { runner.run(); });
  std::vector<double> samples;
  repeat(seconds, fewest_runs, most_timed_runs, [&] {
    const Clock::time_point start = Clock::now();
    runner.run();
    samples.push_back(milliseconds_since(start));
  });
  benchmark.runs = samples.size();
  benchmark.min_ms = percentile(samples, 0);
  benchmark.median_ms = percentile(samples, 0.5);
  benchmark.p99_ms = percentile(samples, 0.99);
}

Profile measure_profile(Runner& runner, double seconds, const std::vector<StepReport>& steps,
                        double peak_gflops) {
  std::vector<std::vector<StepTime>> runs;
  repeat(seconds, fewest_runs, most_profiled_runs, [&] { runs.push_back(runner.profile()); });
  // Random numbers can send a staged model another way.
  std::erase_if(runs, [&](const std::vector<StepTime>& run) { return run.size() != steps.size(); });
  require(!runs.empty(), "cannot profile a model that takes other steps on every run");
  std::ranges::sort(runs, {}, [](const std::vector<StepTime>& run) {
    return run.empty() ? 0 : run.back().start_ms + run.back().duration_ms;
  });

  Profile profile{peak_gflops, {}, runs[runs.size() / 2]};
  double total_ms = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    std::vector<double> samples;
    for (const std::vector<StepTime>& run : runs) {
      samples.push_back(run.at(i).duration_ms);
    }
    const double median_ms = percentile(samples, 0.5);
    const double gflops = share_of(steps[i].flops / 1e6, median_ms);
    profile.steps.push_back(
        {steps[i].node, steps[i].kind, median_ms, 0, gflops, share_of(gflops, peak_gflops)});
    total_ms += median_ms;
  }
  for (StepProfile& step : profile.steps) {
    step.share_of_time = share_of(step.median_ms, total_ms);
  }
  return profile;
}

Profile profile_and_write_files(const Workload& workload, Runner& runner,
                                const Arguments& arguments) {
  const Explanation explanation = explain(workload, arguments.run);
  // Only the CPU's peak can be measured.
  const double peak = arguments.compile.device == "cpu"
                          ? measure_peak_gflops(workload.model.threads(), arguments.compile.target)
                          : 0;
  Profile profile = measure_profile(runner, arguments.seconds, explanation.steps, peak);
  if (!arguments.trace.empty()) {
    io::write_atomically(arguments.trace, trace_json(profile));
  }
  if (!arguments.html.empty()) {
    write_page(arguments.html, arguments.models.front().path, explanation, profile);
  }
  return profile;
}

Table timing_table(const Benchmark& benchmark, const std::string& place) {
  const CompileStatistics& statistics = benchmark.statistics;
  return {text("Time, over ", counted(benchmark.runs, "run"), " on ", place),
          std::vector<Column>(2),
          {{"median", format_milliseconds(benchmark.median_ms)},
           {"fastest", format_milliseconds(benchmark.min_ms)},
           {"99th percentile", format_milliseconds(benchmark.p99_ms)},
           {"first result", text(format_milliseconds(benchmark.first_result_ms), ", with ",
                                 counted(statistics.kernels_compiled, "kernel"), " compiled and ",
                                 statistics.kernels_loaded, " from the cache")},
           {"peak memory", format_bytes(benchmark.peak_rss_bytes)}}};
}

} // namespace

Status bench_command(const Arguments& arguments) {
  const Clock::time_point start = Clock::now();
  Workload workload = open_workload(arguments, Missing::randomize);
  Runner runner(workload, arguments.run);
  runner.run();

  Benchmark benchmark{.first_result_ms = milliseconds_since(start),
                      .threads = workload.model.threads(),
                      .statistics = workload.model.statistics()};
  measure_latency(runner, arguments.seconds, benchmark);
  benchmark.peak_rss_bytes = peak_resident_bytes();
  write_outputs(workload.outputs, runner.outputs);
  if (arguments.profile || !arguments.trace.empty() || !arguments.html.empty()) {
    Profile profile = profile_and_write_files(workload, runner, arguments);
    if (arguments.profile) {
      benchmark.profile = std::move(profile);
    }
  }

  if (arguments.json) {
    print_bench_json(workload, benchmark);
    return Status::success;
  }
  print_table(input_table(workload.inputs));
  print_table(output_table(workload.outputs));
  if (benchmark.profile) {
    print_table(profile_table(*benchmark.profile));
  }
  print_table(timing_table(benchmark, arguments.compile.device == "cpu"
                                          ? counted(benchmark.threads, "thread")
                                          : explain(workload, arguments.run).target));
  return Status::success;
}

} // namespace sennit::cli
