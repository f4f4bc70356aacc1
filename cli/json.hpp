// The JSON that each command prints. Invalid UTF-8 becomes U+FFFD, and infinity null.
#pragma once

#include "results.hpp"
#include "workload.hpp"

namespace sennit::cli {

void print_run_json(const Workload& workload);
void print_compile_json(const SavedInfo& saved);
void print_info_json(const ModelInfo& info, const std::optional<SavedInfo>& saved);
void print_bench_json(const Workload& workload, const Benchmark& benchmark);
void print_explain_json(const Explanation& explanation, const std::vector<StageReport>& stages,
                        const std::optional<std::string>& dump);
void print_check_json(const std::vector<Comparison>& comparisons, bool passed, double tolerance);
void print_devices_json(const std::vector<DeviceInfo>& devices);

/// The profile's typical run in the Trace Event format, which Perfetto opens.
std::string trace_json(const Profile& profile);

} // namespace sennit::cli
