#include "json.hpp"
#include "base/serialize.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

// nlohmann::json finds each `to_json` in the namespace of the type that it converts. The macro
// defines one whose keys are the names of the members.
#define SENNIT_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE

namespace sennit {

using Json = nlohmann::ordered_json;

namespace {

struct JsonFormat {
  using Tree = Json;

  static Json none() { return {}; }
  static Json leaf(std::string_view text) { return text; }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Json leaf(Number number) {
    return number;
  }
  static Json list(const std::vector<Json>& items) { return items; }

  static Json record(const std::vector<std::pair<Json, Json>>& members) {
    Json json = Json::object();
    for (const auto& [key, value] : members) {
      json[key.is_string() ? key.get<std::string>() : key.dump()] = value;
    }
    return json;
  }
};

template <typename Report>
Json json_of(const Report& report) {
  return serialize<JsonFormat>(report);
}

} // namespace

namespace cli {

SENNIT_JSON(StepProfile, node, kind, median_ms, share_of_time, gflops, share_of_peak)
SENNIT_JSON(Profile, peak_gflops, steps)
SENNIT_JSON(Benchmark, first_result_ms, median_ms, min_ms, p99_ms, runs, threads, peak_rss_bytes)

void to_json(Json& json, const Input& input) {
  json["name"] = input.name;
  json.update(json_of(input.type));
  json["source"] = input.source;
}

void to_json(Json& json, const Output& output) {
  json["name"] = output.name;
  json.update(json_of(output.tensor.type()));
  json["files"] = output.files;
}

void to_json(Json& json, const Comparison& comparison) {
  if (!comparison.data_set.empty()) {
    json["name"] = comparison.data_set;
  }
  json["passed"] = comparison.passed;
  json["outputs"] = json_of(comparison.report.outputs);
  json["first_difference"] = json_of(comparison.report.first_difference);
}

SENNIT_JSON(Workload, inputs, outputs)

namespace {

/// Escaping all but ASCII keeps control characters off the terminal.
std::string to_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

void print(const Json& json) {
  std::cout << to_text(json);
}

} // namespace

void print_run_json(const Workload& workload) {
  print(workload);
}

void print_compile_json(const SavedInfo& saved) {
  print(json_of(saved));
}

void print_info_json(const ModelInfo& info, const std::optional<SavedInfo>& saved) {
  Json constants = Json::array();
  for (const auto& [id, declared] : info.constants) {
    constants.push_back({{"id", id}});
    constants.back().update(json_of(declared));
  }
  Json json = json_of(info);
  json["constants"] = constants;
  if (saved) {
    json["saved"] = json_of(*saved);
  }
  print(json);
}

void print_bench_json(const Workload& workload, const Benchmark& benchmark) {
  Json json = benchmark;
  json.update(json_of(benchmark.statistics));
  json.update(workload);
  if (benchmark.profile) {
    json["profile"] = *benchmark.profile;
  }
  print(json);
}

void print_explain_json(const Explanation& explanation, const std::vector<StageReport>& stages,
                        const std::optional<std::string>& dump) {
  Json json = json_of(explanation);
  if (!stages.empty()) {
    json["stages"] = json_of(stages);
  }
  if (!explanation.selects) {
    json.erase("selects");
    json.erase("mask_ops");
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
  print({{"devices", json_of(devices)}});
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
  return to_text({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

} // namespace cli
} // namespace sennit
