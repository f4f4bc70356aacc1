#include "options.hpp"

#include "base/error.hpp"
#include "terminal.hpp"
#include "values.hpp"

#include <sennit/sennit.h>

namespace sennit::cli {
namespace {

constexpr std::string_view help = R"(Runs and times a model that `sennit compile` has saved.

sennit-run MODEL.sennit [OPTIONS]

  -i, --input [NAME=]FILE   An input as .npy, by position or name. Those not given are zeros
  --shape NAME=1x3x640x640  The shape of an input that is not given, if the model leaves it open
  -o, --out DIR             Write the outputs as output_0.npy, output_1.npy, ...
  --seconds S               Go on running for this long, and tell the times
  --threads N               Default SENNIT_THREADS, or the usable cores
  --target NAME             One of the file's; default the best that this CPU can run
  --map                     Map the file in place of copying it; it must not change meanwhile
  --json                    Print the times as one JSON object, and nothing else
  -h, --help, --version
)";

} // namespace

std::optional<RunnerOptions> parse_runner_options(std::span<const char* const> words) {
  RunnerOptions options;
  for (size_t next = 0; next < words.size();) {
    const std::string word = words[next++];
    const auto value = [&]() -> std::string {
      require(next < words.size(), word, " needs a value (see --help)");
      return words[next++];
    };
    if (word == "-h" || word == "--help" || word == "--version") {
      print_lines(word == "--version" ? text("sennit-run ", sennit_version(), '\n') : text(help));
      return std::nullopt;
    }
    if (word == "-i" || word == "--input") {
      options.inputs.push_back(value());
    } else if (word == "--shape") {
      options.shapes.push_back(value());
    } else if (word == "-o" || word == "--out") {
      options.output_folder = value();
    } else if (word == "--seconds") {
      options.seconds = parse_number(value());
      require(options.seconds >= 0, "--seconds: expected 0 or more");
    } else if (word == "--threads") {
      options.threads = read_whole<int>(value()).value_or(0);
      require(options.threads > 0, "--threads: expected a number from 1 on");
    } else if (word == "--target") {
      options.target = value();
    } else if (word == "--map") {
      options.map = true;
    } else if (word == "--json") {
      options.json = true;
    } else {
      require(!word.starts_with('-') && options.model.empty(), "'", word,
              "' was not expected (see --help)");
      options.model = word;
    }
  }
  require(!options.model.empty(), "expected a saved model (see --help)");
  return options;
}

} // namespace sennit::cli
