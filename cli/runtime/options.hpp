// The command line of `sennit-run`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sennit::cli {

struct RunnerOptions {
  std::string model;
  /// As typed.
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  std::string output_folder;
  std::string target = "host";
  int threads = 0;
  /// How long to time for after the first run.
  double seconds = 0;
  bool map = false;
  bool json = false;
};

/// Absent when nothing is left to do, after printing the help or the version.
std::optional<RunnerOptions> parse_runner_options(std::span<const char* const> words);

} // namespace sennit::cli
