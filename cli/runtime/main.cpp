// The `sennit-run` program: runs and times a saved model, where there is no compiler.
#include "base/error.hpp"
#include "cli/io/npy.hpp"
#include "format.hpp"
#include "io/conversion.hpp"
#include "io/file_bytes.hpp"
#include "session.hpp"
#include "terminal.hpp"
#include "values.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>

namespace sennit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Keeps the samples of a tiny model from outgrowing the model in memory.
constexpr size_t most_timed_runs = 100'000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Tensor read_tensor(const std::string& file, ElementType element) {
  return with_context(file, [&] {
    const Tensor held = io::from_stand_in(io::parse_npy(io::map_file(file).bytes), element);
    return io::is_convertible(held.element(), element) ? io::convert_checked(held, element) : held;
  });
}

std::vector<Tensor> read_inputs(const std::vector<TensorInfo>& declared,
                                const RunnerOptions& options) {
  std::vector<std::optional<Tensor>> given(declared.size());
  const auto assign = [&](size_t index, Tensor tensor) {
    require(!given[index], "the input '", declared[index].name, "' is given twice");
    given[index] = std::move(tensor);
  };
  for (const std::string& word : options.shapes) {
    const auto [index, shape] = match_shape(word, declared);
    assign(index, Tensor(declared[index].element, parse_shape(shape)));
  }
  // Files without a name take the places that the named ones leave.
  std::vector<std::string> unnamed;
  for (const std::string& word : options.inputs) {
    if (const std::optional<Assignment> named = match_assignment(word, declared)) {
      assign(named->index, read_tensor(named->value, declared[named->index].element));
    } else {
      unnamed.push_back(word);
    }
  }
  std::vector<Tensor> inputs;
  auto file = unnamed.begin();
  for (const TensorInfo& input : declared) {
    if (const std::optional<Tensor>& tensor = given[inputs.size()]) {
      inputs.push_back(*tensor);
    } else if (file != unnamed.end()) {
      inputs.push_back(read_tensor(*file++, input.element));
    } else {
      require(input.fixed_shape().has_value(), "the input '", input.name, "', ", to_string(input),
              ", has open sizes; give it with -i, or its shape with --shape");
      inputs.emplace_back(input.element, *input.fixed_shape());
      print_message(text("taking zeros for the input '", input.name, "'"));
    }
  }
  if (file != unnamed.end()) {
    fail_invalid(*file, ": one input too many; the model takes ", declared.size());
  }
  return inputs;
}

void write_outputs(const std::vector<Tensor>& outputs, const std::filesystem::path& folder) {
  io::FileSet files;
  for (size_t i = 0; i < outputs.size(); ++i) {
    io::add_npy(files, folder / text("output_", i, ".npy"), outputs[i]);
  }
  files.commit();
}

/// Sorted.
std::vector<double> time_runs(const Session& session, const std::vector<Tensor>& inputs,
                              double seconds) {
  std::vector<double> samples;
  for (const Clock::time_point start = Clock::now();
       samples.size() < most_timed_runs && milliseconds_since(start) < seconds * 1000;) {
    const Clock::time_point before = Clock::now();
    session.run(inputs);
    samples.push_back(milliseconds_since(before));
  }
  std::ranges::sort(samples);
  return samples;
}

void run_model(const RunnerOptions& options) {
  const Clock::time_point start = Clock::now();
  const Session session(options);
  const double load_ms = milliseconds_since(start);
  const std::vector<Tensor> inputs = read_inputs(session.inputs(), options);
  const Clock::time_point before = Clock::now();
  const std::vector<Tensor> outputs = session.run(inputs);
  const double first_result_ms = load_ms + milliseconds_since(before);
  if (!options.output_folder.empty()) {
    write_outputs(outputs, options.output_folder);
  }
  const std::vector<double> samples = time_runs(session, inputs, options.seconds);

  Table results{"Outputs", std::vector<Column>(2)};
  for (size_t i = 0; i < outputs.size(); ++i) {
    results.rows.push_back({session.output_name(i), to_string(outputs[i].type())});
  }
  Table times{text("Time, for ", session.target(), " on ", counted(session.threads(), "thread")),
              std::vector<Column>(2)};
  std::string json = text(R"({"target": ")", session.target(), R"(", "threads": )",
                          session.threads(), R"(, "runs": )", samples.size());
  const auto add_time = [&](const char* label, const char* key, double milliseconds) {
    times.rows.push_back({label, format_milliseconds(milliseconds)});
    json += text(", \"", key, "\": ", milliseconds);
  };
  add_time("loading", "load_ms", load_ms);
  add_time("first result, with loading", "first_result_ms", first_result_ms);
  if (!samples.empty()) {
    add_time("median", "median_ms", samples[(samples.size() - 1) / 2]);
    add_time("fastest", "min_ms", samples.front());
  }
  if (options.json) {
    print_line(json + '}');
  } else {
    print_table(results);
    print_table(times);
  }
}

SennitStatus run_program(std::span<const char* const> words) {
  try {
    if (const std::optional<RunnerOptions> options = parse_runner_options(words)) {
      run_model(*options);
    }
    if (!std::cout.flush()) {
      fail_resource("cannot write to standard output");
    }
    return SENNIT_OK;
  } catch (const LibraryError& error) {
    print_message(error.what());
    return error.status;
  } catch (const Error& error) {
    print_message(error.what());
    return error.kind() == ErrorKind::resource ? SENNIT_RESOURCE : SENNIT_INVALID;
  } catch (const std::bad_alloc&) {
    std::cerr << "sennit: out of memory\n";
    return SENNIT_RESOURCE;
  }
}

} // namespace
} // namespace sennit::cli

int main(int count, char** words) {
  return sennit::cli::run_program({words + 1, words + count});
}
