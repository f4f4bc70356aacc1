#include "json.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

// nlohmann::json finds each `to_json` in the namespace of the type that it converts. The macro
// defines one whose keys are the names of the members.
#define SENNIT_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE

namespace sennit {

using Json = nlohmann::ordered_json;

void to_json(Json& json, const TensorType& type) {
  json = {{"element", name_of(type.element)}, {"shape", type.shape}};
}

/// A size, the name of an open size, or null.
void to_json(Json& json, const Dimension& dimension) {
  if (dimension.size) {
    json = *dimension.size;
  } else if (!dimension.symbol.empty()) {
    json = dimension.symbol;
  }
}

namespace {

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

} // namespace

SENNIT_JSON(DescriptorBinding, set, binding)

void to_json(Json& json, const TensorInfo& info) {
  json = {{"name", info.name},
          {"element", name_of(info.element)},
          {"shape", or_null(info.shape)},
          {"binding", or_null(info.binding)}};
}

SENNIT_JSON(BindingInfo, name, binding, kind, type, is_writable)
SENNIT_JSON(ParameterInfo, name, id, type, default_value)
SENNIT_JSON(StepReport, node, kind, fused, result, layout, kernel, flops, reads, writes)
SENNIT_JSON(BufferReport, name, space, bytes, offset, first_step, last_step)
SENNIT_JSON(PlacementReport, node, kind, operand, outcome, reason, bytes)
SENNIT_JSON(CopyReport, node, bytes, reason)
SENNIT_JSON(StageReport, cause, first_step, step_count, runs)
SENNIT_JSON(Explanation, target, steps, buffers, placements, copies, duplicated_bytes, arena_bytes,
            peak_live_bytes, constant_bytes)
SENNIT_JSON(CompileStatistics, plans, kernels_compiled, kernels_loaded, constants_packed)
SENNIT_JSON(Difference, node, relative_error)
SENNIT_JSON(DeviceInfo, id, name, features, threads)

namespace cli {

SENNIT_JSON(StepProfile, node, kind, median_ms, share_of_time, gflops, share_of_peak)
SENNIT_JSON(Profile, peak_gflops, steps)
SENNIT_JSON(Benchmark, first_result_ms, median_ms, min_ms, p99_ms, runs, threads, peak_rss_bytes)

void to_json(Json& json, const Input& input) {
  json["name"] = input.name;
  json.update(input.type);
  json["source"] = input.source;
}

void to_json(Json& json, const Output& output) {
  json["name"] = output.name;
  json.update(output.tensor.type());
  json["files"] = output.files;
}

void to_json(Json& json, const Comparison& comparison) {
  if (!comparison.data_set.empty()) {
    json["name"] = comparison.data_set;
  }
  json["passed"] = comparison.passed;
  json["outputs"] = comparison.report.outputs;
  json["first_difference"] = or_null(comparison.report.first_difference);
}

SENNIT_JSON(Workload, inputs, outputs)

namespace {

/// Escaping all but ASCII keeps control characters off the terminal.
std::string serialize(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

void print(const Json& json) {
  std::cout << serialize(json);
}

} // namespace

void print_run_json(const Workload& workload) {
  print(workload);
}

void print_info_json(const ModelInfo& info) {
  Json constants = Json::array();
  for (const auto& [id, declared] : info.constants) {
    constants.push_back({{"id", id}});
    constants.back().update(declared);
  }
  print({{"format", info.format},
         {"inputs", info.inputs},
         {"outputs", info.outputs},
         {"constants", constants},
         {"bindings", info.bindings},
         {"specialization_constants", info.specialization_constants},
         {"push_constants", info.push_constants},
         {"entry_points", info.entry_points},
         {"metadata", info.metadata},
         {"operators", info.operators},
         {"unsupported_operators", info.unsupported_operators}});
}

void print_bench_json(const Workload& workload, const Benchmark& benchmark) {
  Json json = benchmark;
  json.update(benchmark.statistics);
  json.update(workload);
  if (benchmark.profile) {
    json["profile"] = *benchmark.profile;
  }
  print(json);
}

void print_explain_json(const Explanation& explanation, const std::vector<StageReport>& stages,
                        const std::optional<std::string>& dump) {
  Json json = explanation;
  if (!stages.empty()) {
    json["stages"] = stages;
  }
  if (explanation.selects) {
    json["selects"] = *explanation.selects;
    json["mask_ops"] = or_null(explanation.mask_ops);
  }
  if (dump) {
    json["dump"] = *dump;
  }
  print(json);
}

void print_check_json(const std::vector<Comparison>& comparisons, bool passed, double tolerance) {
  Json json = {{"passed", passed}, {"tolerance", tolerance}};
  if (comparisons.front().data_set.empty()) {
    json.update(comparisons.front());
  } else {
    json["data_sets"] = comparisons;
  }
  print(json);
}

void print_devices_json(const std::vector<DeviceInfo>& devices) {
  print({{"devices", devices}});
}

std::string trace_json(const Profile& profile) {
  constexpr double microseconds_per_millisecond = 1000;
  Json events = Json::array();
  for (size_t i = 0; i < profile.steps.size(); ++i) {
    events.push_back({{"name", profile.steps[i].node},
                      {"cat", profile.steps[i].kind},
                      {"ph", "X"},
                      {"ts", profile.typical_run[i].start_ms * microseconds_per_millisecond},
                      {"dur", profile.typical_run[i].duration_ms * microseconds_per_millisecond},
                      {"pid", 1},
                      {"tid", 1},
                      {"args", {{"step", i}}}});
  }
  return serialize({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

} // namespace cli
} // namespace sennit
