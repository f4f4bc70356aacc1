// What the command line asks for, as plain data.
#pragma once

#include "cli/io/image_tensor.hpp"

#include <sennit/sennit.hpp>

namespace sennit::cli {

/// The program's exit statuses.
enum class Status {
  success = 0,
  difference = 1,
  invalid = 2,
  unsupported = 3,
  resource = 4,
  internal = 70,
};

struct ModelFile {
  std::string path;
  LoadOptions options;
};

struct Arguments {
  Status (*command)(const Arguments&) = nullptr;
  /// MODEL, and then those that are chained to it.
  std::vector<ModelFile> models{1};
  /// Without its constants, which are read once the model has declared them.
  CompileOptions compile;
  /// For compiling, and for each run.
  RunOptions run;
  io::ImageOptions image;
  /// Without its shapes and examples, which come from the words below.
  SaveOptions save;
  std::string saved_file;

  /// As typed, since only the model can tell a NAME=FILE from a file with "=" in its name.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> constants;
  std::vector<std::string> shapes;

  /// The program that `exec` runs, and its arguments.
  std::vector<std::string> application;

  bool json = false;
  double seconds = 3;
  double tolerance = 1e-3;
  bool profile = false;
  std::string trace;
  std::string html;
  std::string dump;
};

/// Absent when nothing is left to do, after printing the help or the version.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

} // namespace sennit::cli
